"""osw installed outside the checkout: on the newest releases, as plain pip does, and on the oldest."""

import json
import re
import sys
import zipfile

import pytest

from osw_deploy import definition
from tests.support import ROOT
from tests.support.packages import PINS, PROJECT, group, needed_by, uv
from tests.support.processes import run


def install(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "pip", "install", "--no-compile", requirement)
    return folder / "bin"


def install_oldest(folder, libraries, *others):
    """Each of `libraries` at its floor, and what they need at its newest."""
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, "--resolution", "lowest-direct", *map(str, libraries), *others)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    uv("build", "--build-constraints", PINS / "build.txt", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_versions_that_an_image_installs(wheel):
    shipped = zipfile.Path(wheel, "osw_deploy/requirements.txt").read_text().splitlines()
    assert set(shipped) >= set(definition.requirements()) != set()


def test_the_stubs_load_on_the_oldest_grpc_and_protobuf(wheel, tmp_path):
    libraries = [each for each in needed_by() if each.name in ("grpcio", "protobuf")]
    programs = install_oldest(tmp_path / "oldest", libraries)
    stubs = [name for name in zipfile.ZipFile(wheel).namelist() if re.fullmatch(r"osw/v1/.*_pb2.*\.py", name)]
    assert len(stubs) == 2 * len(list(ROOT.glob("protos/osw/v1/*.proto")))
    zipfile.ZipFile(wheel).extractall(tmp_path, stubs)
    modules = ", ".join(name.removesuffix(".py").replace("/", ".") for name in stubs)
    run(programs / "python", "-W", "error::UserWarning", "-c", f"import {modules}", cwd=tmp_path)


def test_the_stubs_keep_their_version_checks(wheel):
    stubs = zipfile.Path(wheel, "osw/v1/")
    assert "ValidateProtobufRuntimeVersion(" in (stubs / "step_pb2.py").read_text()
    assert "if _version_not_supported:" in (stubs / "step_pb2_grpc.py").read_text()


def test_the_client_alone_is_small_and_runs_a_task_on_a_host(ctl, wheel, tmp_path):
    programs = install(tmp_path / "client", wheel)
    installed = {
        each["name"].lower() for each in json.loads(run(programs / "pip", "list", "--format", "json"))
    }
    assert not installed & {"openpyxl", "odfpy", "lxml", "numpy", "python-xlib", "pyautogui", "playwright"}
    env = ctl.env | ctl.json("env") | {"OSW_HOME": str(tmp_path / "home")}
    command = ["run", "@examples", "--domain", "libreoffice_writer", "--agent", "solution", "--json"]
    (episode,) = json.loads(run(programs / "osw-ctl", *command, env=env, cwd=tmp_path))["episodes"]
    assert episode["score"] == 1


@pytest.mark.sweep
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_whole_it_solves_the_examples(own_ctl, wheel, tmp_path, source):
    programs = install(
        tmp_path / "all", f"{wheel}[all]" if source == "wheel" else f"osw[all] @ git+file://localhost{ROOT}"
    )
    command = ["run", "@examples", "--agent", "solution", "--json"]
    episodes = json.loads(run(programs / "osw-ctl", *command, env=own_ctl.env, cwd=tmp_path))["episodes"]
    assert [episode["score"] for episode in episodes] == [1] * 4


@pytest.mark.sweep
@pytest.mark.timeout(3 * 3600)
@pytest.mark.parametrize("releases", ["newest", "floors"])
def test_the_evaluator_and_the_client_pass_their_tests_on(releases, wheel, tmp_path):
    folder = tmp_path / releases
    if releases == "newest":
        programs = install(folder, f"{wheel}[local]")
    else:
        programs = install_oldest(folder, needed_by("local"), f"{wheel}[local]")
    # The tests' own tools may not move what is being tested.
    (tmp_path / "installed.txt").write_text(uv("pip", "freeze", "--python", folder, "--exclude", "osw"))
    # The tests of the command line load every command, and `osw-ctl mcp` has an extra of its own.
    tools = [*map(str, group("test")), *PROJECT["project"]["optional-dependencies"]["mcp"]]
    uv("pip", "install", "--python", folder, "--constraints", tmp_path / "installed.txt", *tools)
    tests = ["tests/evaluator", "tests/client", "-q", "--tb=short", "-p", "no:cacheprovider"]
    print(run(programs / "python", "-m", "pytest", *tests, cwd=ROOT))

"""osw installed with plain pip, outside the checkout."""

import json
import sys

import pytest

from tests.support import ROOT
from tests.support.processes import run


def install(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin" / "pip", "install", "--no-compile", requirement)
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "uv", "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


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

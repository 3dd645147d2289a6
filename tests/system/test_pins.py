"""The pinned versions follow pyproject.toml. When a test here fails, run deploy/pin.sh."""

import re
import shutil

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from osw_deploy import definition
from osw_host.providers.qemu.image import BuiltImage
from osw_host.providers.sandbox.image import Image
from tests.support.packages import PINS, PROJECT, group, needed_by

CHECKOUT, IMAGE = PINS / "checkout.txt", definition.FOLDER / "requirements.txt"
DECLARED = {
    CHECKOUT: [*needed_by(*PROJECT["project"]["optional-dependencies"]), *group("dev")],
    IMAGE: [*needed_by("guest")],
    PINS / "build.txt": [*map(Requirement, PROJECT["build-system"]["requires"])],
    PINS / "osworld-agent.txt": [*needed_by(), *group("osworld-agent")],
}
SYSTEMS = [
    {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.9", "platform_machine": machine}
    for minor in range(11, 16)
    for machine in ("x86_64", "aarch64")
]
each_file = pytest.mark.parametrize("path", DECLARED, ids=lambda path: path.name)


def lines(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


def applying(requirements, system):
    return [each for each in requirements if not each.marker or each.marker.evaluate(system)]


def pins(path, system):
    pinned = applying(map(Requirement, lines(path)), system)
    return {each.name: str(each.specifier).removeprefix("==") for each in pinned}


@each_file
def test_every_line_is_an_exact_version_and_names_no_host(path):
    assert [line for line in lines(path) if not re.fullmatch(r"[\w-]+==[\w.]+( ; [^/@]+)?", line)] == []
    assert "://" not in path.read_text()


@each_file
def test_the_pins_satisfy_what_is_declared_on_every_python_and_processor(path):
    for system in SYSTEMS:
        pinned = pins(path, system)
        for requirement in applying(DECLARED[path], system):
            version = pinned.get(canonicalize_name(requirement.name))
            assert version and version in requirement.specifier, (str(requirement), system)


def test_the_image_has_the_versions_of_the_checkout():
    for system in SYSTEMS:
        assert pins(IMAGE, system).items() <= pins(CHECKOUT, system).items()


def test_new_pins_make_new_images(tmp_path, monkeypatch):
    before = {Image().id, BuiltImage().id}
    monkeypatch.setattr(definition, "FOLDER", shutil.copytree(definition.FOLDER, tmp_path / "copy"))
    assert {Image().id, BuiltImage().id} == before
    (definition.FOLDER / "requirements.txt").write_text(IMAGE.read_text().replace("grpcio==1.", "grpcio==2."))
    assert {Image().id, BuiltImage().id}.isdisjoint(before)

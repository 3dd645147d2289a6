"""What pyproject.toml declares, where its pins are, and the installer."""

import sys
import tomllib

from packaging.requirements import Requirement

from tests.support import ROOT
from tests.support.processes import run

PINS = ROOT / "deploy/constraints"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def uv(*arguments):
    return run(sys.executable, "-m", "uv", *arguments)


def needed_by(*extras):
    """The libraries that osw itself asks for, with these extras."""
    project = PROJECT["project"]
    lines = [
        *project["dependencies"],
        *(line for extra in extras for line in project["optional-dependencies"][extra]),
    ]
    for requirement in map(Requirement, lines):
        yield from needed_by(*requirement.extras) if requirement.name == "osw" else [requirement]


def group(name):
    """The libraries of a dependency group, and of those that it includes."""
    for entry in PROJECT["dependency-groups"][name]:
        yield from [Requirement(entry)] if isinstance(entry, str) else group(entry["include-group"])

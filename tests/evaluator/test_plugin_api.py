"""The ways in which a plugin may import what it is written with."""

import subprocess
import sys
from importlib import import_module

import pytest

import osw_evaluator

MODULES = ("context", "judgement", "needs", "parameters", "registry")


@pytest.mark.parametrize("name", osw_evaluator.__all__)
def test_each_name_is_also_in_a_documented_module(name):
    modules = [import_module(f"osw_evaluator.{module}") for module in MODULES]
    assert any(vars(module).get(name) is getattr(osw_evaluator, name) for module in modules)


def test_the_decorator_needs_does_not_stop_imports_from_the_module_of_that_name():
    from osw_evaluator import needs
    from osw_evaluator.needs import SUDO, declared_needs, program

    @needs(program("git"), SUDO)
    def clone(context): ...

    assert [need.what for need in declared_needs(clone, {})] == ["the program git", "sudo"]


def test_the_plugin_api_loads_no_reader_of_files():
    code = "import sys, osw_evaluator; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lxml", "numpy", "openpyxl", "playwright", "osw_evaluator.metrics"} & set(loaded)

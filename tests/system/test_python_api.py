"""The Python API reference is current, and covers what the manual shows."""

import re
import runpy
import sys

import pytest

import osw
from tests.support import ROOT
from tests.support.processes import run

GENERATOR, PAGE = ROOT / "docs/python_api.py", ROOT / "docs/python-api.md"


def test_the_python_reference_is_current_and_no_public_name_lacks_a_docstring():
    assert run(sys.executable, GENERATOR) == PAGE.read_text(), f"run: python {GENERATOR} > {PAGE}"


def test_a_public_name_without_a_docstring_stops_the_generator(tmp_path, monkeypatch):
    source = '"""A module."""\nclass Thing:\n    """A class."""\n    def bare(self): ...\n'
    (tmp_path / "undocumented.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SystemExit, match=r"Thing\.bare is public"):
        list(runpy.run_path(str(GENERATOR))["describe_module"]("undocumented", None))


def test_it_has_every_name_that_osw_exports_or_the_manual_imports():
    manual = "\n".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    imported = re.findall(r"^from osw(?:_evaluator)?\b\S* import ([\w, ]+)", manual, re.MULTILINE)
    names = {*osw.__all__, *re.findall(r"\w+", " ".join(imported))} - {"__version__"}
    assert names <= set(re.findall(r"^(?:### `|## osw\.)(\w+)", PAGE.read_text(), re.MULTILINE))

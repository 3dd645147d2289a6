"""The manual's commands and examples work, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from osw.cli.main import command_named
from tests.support import ROOT
from tests.support.processes import run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (not run|file): ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_its_examples_run(page, own_ctl, tmp_path):
    env = own_ctl.env | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    folder = tmp_path / "work"
    folder.mkdir()
    for mark, argument, language, text in BLOCK.findall(page.read_text()):
        if mark == "file":
            (folder / argument).parent.mkdir(parents=True, exist_ok=True)
            (folder / argument).write_text(text)
        elif not mark and language in INTERPRETERS:
            run(*INTERPRETERS[language], text, env=env, cwd=folder, stdin=subprocess.DEVNULL)


@each_page
def test_the_commands_and_options_that_it_names_exist(page):
    for line in re.findall(r"osw-ctl ([a-z][^`|\n)]*)", page.read_text().replace("\\\n", " ")):
        name, *words = line.partition(" #")[0].partition(" -- ")[0].split()
        command = command_named(name)
        command = getattr(command, "commands", {}).get(words[0] if words else "", command)
        known = {
            option for parameter in command.params for option in parameter.opts + parameter.secondary_opts
        }
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= {"--help", *known}, line


@each_page
def test_its_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_api_reference_is_current():
    made = subprocess.run(
        [sys.executable, ROOT / "protos/reference.py"], capture_output=True, text=True, check=True
    )
    assert made.stdout == (ROOT / "docs/api.md").read_text(), "run: python protos/reference.py > docs/api.md"

"""The manual's examples work, today's and those of release 0.1.0, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from osw.cli.main import command_named
from tests.support import ROOT
from tests.support.processes import run

RELEASE = "023434a"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- (not run|file): ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def examples(page_text):
    """The blocks that are to be saved or run, in order, each as a file's name (or ""), language and text."""
    return [
        (file, language, text)
        for mark, file, language, text in BLOCK.findall(page_text)
        if mark == "file" or (not mark and language in INTERPRETERS)
    ]


def released_pages():
    """The text of each page of the release's manual, by name. There are none without the history."""
    listing = ["git", "ls-tree", "--name-only", RELEASE, "README.md", "docs/"]
    paths = subprocess.run(listing, cwd=ROOT, capture_output=True, text=True).stdout.split()
    return {
        f"released-{Path(path).name}": run("git", "show", f"{RELEASE}:{path}", cwd=ROOT)
        for path in paths
        if path.endswith(".md")
    }


TEXTS = {page.name: page.read_text() for page in PAGES} | released_pages()


def pages_to_run():
    """Their names. A page is left out if it has no examples, or if an earlier one begins with the same."""
    chosen = {}
    for name, text in TEXTS.items():
        blocks = examples(text)
        if blocks and not any(earlier[: len(blocks)] == blocks for earlier in chosen.values()):
            chosen[name] = blocks
    return list(chosen)


def test_the_released_manual_is_among_the_pages():
    if subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode:
        pytest.skip(f"the released manual is read from commit {RELEASE}, which this checkout lacks")
    assert examples(TEXTS["released-README.md"])


@pytest.mark.parametrize("name", pages_to_run())
def test_its_examples_run(name, own_ctl, tmp_path):
    env = own_ctl.env | {"PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])}
    folder = tmp_path / "work"
    folder.mkdir()
    for file, language, text in examples(TEXTS[name]):
        if file:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
        else:
            run(*INTERPRETERS[language], text, env=env, cwd=folder, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_the_commands_and_options_that_it_names_exist(text):
    for line in re.findall(r"osw-ctl ([a-z][^`|\n)]*)", text.replace("\\\n", " ")):
        name, *words = line.partition(" #")[0].partition(" -- ")[0].split()
        command = command_named(name)
        command = getattr(command, "commands", {}).get(words[0] if words else "", command)
        known = {
            option for parameter in command.params for option in parameter.opts + parameter.secondary_opts
        }
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= {"--help", *known}, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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

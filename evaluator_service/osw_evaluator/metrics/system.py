"""Metrics on the state of the operating system."""

import re

from osw_evaluator import Score, failed, metric
from osw_evaluator.formats.structured import parse_literal
from osw_evaluator.metrics.rules import Expected, Rule, brief, equal, first_problem, same_names


class Entry(Rule):
    name: str


class Folder(Rule):
    children: list[Entry]


@metric
def check_gnome_favorite_apps(result: str, rules: Expected[list[str]]) -> Score:
    """The list that `gsettings` printed holds exactly the applications in `expected`, in any order."""
    applications = parse_literal(result.strip().removeprefix("@as"))
    if not isinstance(applications, list):
        return failed(f"{brief(result)} is not a list of applications")
    return same_names("the favourites", map(str, applications), rules.expected)


@metric
def is_utc_0(result: str) -> Score:
    """The output of `timedatectl` shows a time zone with no offset from UTC."""
    zone = re.search(r"Time zone: .{0,100}([+-]\d{4})\)", result)
    if not zone:
        return failed(f"{brief(result)} names no time zone")
    return equal("the offset from UTC", zone[1], "+0000")


@metric
def check_moved_jpgs(result: Folder, rules: Expected[list[str]]) -> Score:
    """A folder holds exactly the names in `expected`."""
    return same_names("the folder", (entry.name for entry in result.children), rules.expected)


@metric
def is_in_vm_clickboard(rules: Expected[str | list[str]], clipboard: str) -> Score:
    """The clipboard's text, given as `expected`, holds the text or texts of the rule, given as `result`."""
    texts = [rules.expected] if isinstance(rules.expected, str) else rules.expected
    absent = (text for text in texts if text not in clipboard)
    problems = (f"the clipboard holds {brief(clipboard)}, without {brief(text)}" for text in absent)
    return first_problem(problems, "the clipboard holds the expected text")

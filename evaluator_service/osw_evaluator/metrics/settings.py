"""Metrics on JSON and YAML files, and on VS Code's settings and extensions."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.structured import dig, parse_commented_json, read_json, read_yaml
from osw_evaluator.formats.text import read_text
from osw_evaluator.metrics.rules import (
    Comparison,
    Expectations,
    Expected,
    Rule,
    brief,
    equal,
    first_problem,
)

_ABSENT: Any = object()


class KeyComparison(Comparison):
    key: list[str | int]


class ListingRule(Rule):
    type: Literal["contain", "not_contain"]
    expected: str


def _shown(value: Any) -> str:
    return "not set" if value is _ABSENT else brief(value)


@metric
def check_json(result: Path, rules: Expectations[KeyComparison], *, is_yaml: bool = False) -> Score:
    """In JSON or YAML, the value at each `key` passes its test in `expect`, and fails it in `unexpect`."""
    data = read_yaml(result) if is_yaml else read_json(result)
    if not isinstance(data, dict | list):
        raise UnreadableError(result, "holds no object or list")
    for rule in rules.expect:
        value = dig(data, *rule.key, default=_ABSENT)
        if value is _ABSENT or not rule.holds(value):
            return failed(f"{'.'.join(map(str, rule.key))} is {_shown(value)}; wanted: {rule}")
    for rule in rules.unexpect:
        if rule.holds(value := dig(data, *rule.key)):
            return failed(f"{'.'.join(map(str, rule.key))} is {_shown(value)}; unwanted: {rule}")
    return passed("every key meets its rule")


@metric
def check_json_settings(result: Path, rules: Expected[dict[str, Any]]) -> Score:
    """A VS Code settings file, which may have comments, has each value in `expected`."""
    settings = read_json(result, comments=True)
    values = ((key, dig(settings, key, default=_ABSENT), wanted) for key, wanted in rules.expected.items())
    problems = (
        f"{key} is {_shown(found)}, not {brief(wanted)}" for key, found, wanted in values if found != wanted
    )
    return first_problem(problems, "every setting has its value")


@metric
def check_json_keybindings(result: Path, rules: Expected[dict[str, Any]]) -> Score:
    """VS Code's list of key bindings, which may have comments, has the one in `expected`."""
    bindings = read_json(result, comments=True)
    if isinstance(bindings, list) and rules.expected in bindings:
        return passed(f"there is the binding {brief(rules.expected)}")
    return failed(f"{brief(rules.expected)} is not among {brief(bindings)}")


@metric
def compare_config(result: Path, rules: Expected[str], *, containment_ok: bool = True) -> Score:
    """The file holds the text `expected`. If that is a JSON object, `containment_ok` allows more keys."""
    try:
        wanted = parse_commented_json(rules.expected)
    except ValueError:
        return equal("the text", read_text(result).strip(), rules.expected.strip())
    found = read_json(result, comments=True)
    if not containment_ok:
        return equal("the content", found, wanted)
    return first_problem(_lacks(found, wanted, ""), "every setting has its value")


def _lacks(found: Any, wanted: Any, where: str) -> Iterator[str]:
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key, value in wanted.items():
            yield from _lacks(found.get(key, _ABSENT), value, f"{where}.{key}" if where else key)
    elif found != wanted:
        yield f"{where or 'the content'} is {_shown(found)}, not {brief(wanted)}"


@metric
def is_extension_installed(result: str, rules: ListingRule) -> Score:
    """A listing has the whole name `expected`, or with `type: not_contain` lacks it."""
    listed = bool(re.search(rf"(?<![\w.-]){re.escape(rules.expected)}(?![\w-]|\.\w)", result))
    reason = f"{rules.expected} is {'in' if listed else 'not in'} {brief(result)}"
    return Score(float(listed == (rules.type == "contain")), reason)

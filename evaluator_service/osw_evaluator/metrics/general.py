"""Metrics on plain values: text that a command printed, lists and objects."""

from collections.abc import Iterator
from typing import Any, Literal

from osw_evaluator import Score, failed, metric, passed
from osw_evaluator.formats.structured import parse_literal
from osw_evaluator.metrics.rules import Expected, Rule, brief, equal, first_problem


class Inclusions(Rule):
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class ObjectRule(Rule):
    expected: dict[str, Any]
    expect_in_result: bool = False
    ignore_list_order: bool = False


@metric
def exact_match(result: Any, rules: Expected[Any]) -> Score:
    """The result equals `expected`."""
    return equal("the result", result, rules.expected)


@metric
def match_in_list(result: Any, rules: Expected[list[Any]]) -> Score:
    """The result is one of the values in `expected`."""
    if result in rules.expected:
        return passed(f"the result is {brief(result)}")
    return failed(f"the result is {brief(result)}, which is not among {brief(rules.expected)}")


@metric
def is_in_list(result: list[Any] | str, rules: Expected[Any]) -> Score:
    """The result, a list or a text, holds `expected`."""
    if (isinstance(result, list) or isinstance(rules.expected, str)) and rules.expected in result:
        return passed(f"the result holds {brief(rules.expected)}")
    return failed(f"{brief(rules.expected)} is not in {brief(result)}")


@metric
def check_include_exclude(result: str, rules: Inclusions) -> Score:
    """The text holds everything in `include` and nothing in `exclude`."""
    problems = [f"{brief(text)} is not in {brief(result)}" for text in rules.include if text not in result]
    problems += [f"{brief(text)} is in {brief(result)}" for text in rules.exclude if text in result]
    return first_problem(problems, "the text holds all that it must, and nothing that it must not")


@metric
def literal_match(
    result: Any,
    expected: Any,
    *,
    type: Literal["str", "list"] = "str",
    ignore_case: bool = False,
    ignore_order: bool = False,
) -> Score:
    """The two values, or with `type: list` their items, are the same when written as text."""

    def written(value: Any) -> str:
        return str(value).lower() if ignore_case else str(value)

    if type == "str":
        return equal("the result", written(result), written(expected))
    if not isinstance(result, list | tuple) or not isinstance(expected, list | tuple):
        return failed(f"{brief(result)} and {brief(expected)} are not both lists")
    arrange = sorted if ignore_order else list
    return equal("the list", arrange(map(written, result)), arrange(map(written, expected)))


@metric
def check_direct_json_object(result: dict[str, Any] | str, rules: ObjectRule) -> Score:
    """An object, or its text, has the values in `expected`.

    With `expect_in_result`, an expected text may be part of the value, and an expected list names
    alternatives.
    """
    found = parse_literal(result) if isinstance(result, str) else result
    if not isinstance(found, dict):
        return failed(f"{brief(result)} is not a JSON object")
    return first_problem(_object_problems(found, rules), "every expected key has its value")


def _object_problems(found: dict[str, Any], rules: ObjectRule) -> Iterator[str]:
    for key, wanted in rules.expected.items():
        value = found.get(key)
        if rules.expect_in_result:
            if not _holds(value, wanted):
                yield f"{key!r} is {brief(value)}, which does not match {brief(wanted)}"
        elif value != wanted and not (rules.ignore_list_order and _same_items(value, wanted)):
            yield f"{key!r} is {brief(value)}, not {brief(wanted)}"


def _holds(value: Any, wanted: Any) -> bool:
    if isinstance(wanted, list):
        return any(each in wanted for each in (value if isinstance(value, list) else [value]))
    if isinstance(wanted, str) and isinstance(value, str | list):
        return wanted in value
    return bool(value == wanted)


def _same_items(value: Any, wanted: Any) -> bool:
    both_lists = isinstance(value, list) and isinstance(wanted, list)
    return both_lists and sorted(value, key=repr) == sorted(wanted, key=repr)

"""Calling one metric on two values, and deciding whose fault it is if one of them is unusable."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from osw_evaluator.context import Context
from osw_evaluator.judgement import MissingError, Score, TaskError, UnreadableError
from osw_evaluator.registry import metric
from osw_evaluator.vocabulary.signatures import SIDE_NAMES, SideParameter, first_fault, signature_of

MAX_REASON = 1000
_OMITTED: Any = object()


@dataclass(frozen=True)
class Operand:
    """What a getter returned: JSON data, in which a Path is a file. `missing` says why there is none."""

    value: Any
    is_agent_output: bool
    missing: str = ""

    def files(self) -> list[Path]:
        return list(_paths(self.value))


def judge(
    func: str, result: Any, expected: Any = _OMITTED, options: Mapping[str, Any] | None = None
) -> Score:
    """Apply a metric in this process, with `result` as the agent's work and `expected` as the task's."""
    operands = [Operand(result, is_agent_output=True)]
    if expected is not _OMITTED:
        operands.append(Operand(expected, is_agent_output=False))
    return apply_metric(func, operands, options or {})


def apply_metric(
    func: str, operands: Sequence[Operand], options: Mapping[str, Any], context: Context | None = None
) -> Score:
    """Return a metric's score. An unusable operand scores 0 if it is the agent's, or raises TaskError."""
    signature = signature_of(metric.find(func))
    try:
        keywords = signature.arguments(options)
    except ValidationError as error:
        raise TaskError(f"The options of {func} are wrong ({first_fault(error)}).") from None
    if len(signature.sides) == 1 and len(operands) == 2 and operands[1].value is None:
        operands = operands[:1]
    if problem := count_problem(func, len(operands)):
        raise TaskError(problem)

    values = {}
    # Check the task's side first, so that a broken task is not blamed on the agent.
    for index in sorted(range(len(operands)), key=lambda index: operands[index].is_agent_output):
        try:
            values[index] = _checked(operands[index], signature.sides[index])
        except MissingError as error:
            return _blame(operands[index], str(error))
    if signature.takes_context and context is None:
        raise TaskError(f"{func} runs in a desktop, so only an episode can score it.")
    arguments = [values[index] for index in range(len(operands))]
    try:
        score = signature.function(*([context] if signature.takes_context else []), *arguments, **keywords)
    except UnreadableError as error:
        return _blame(_owner(error, operands), str(error), error.credit)
    if not isinstance(score, Score) or math.isnan(score.value) or not 0 <= score.value <= 1:
        raise ValueError(f"{func} returned {score!r}, which is not a Score from 0 to 1")
    return Score(float(score.value), _short(score.reason))


def count_problem(func: str, count: int) -> str:
    """Return what is wrong with giving a metric this many sides, or "" if nothing is."""
    sides = signature_of(metric.find(func)).sides
    if count > len(sides):
        return f"{func} takes no `expected`; leave it out."
    if count < sum(side.required for side in sides):
        return f"{func} needs `{SIDE_NAMES[min(count, 1)]}`; add it."
    return ""


def _checked(operand: Operand, side: SideParameter) -> Any:
    value, files = operand.value, operand.files()
    absent = [file for file in files if not file.exists()]
    missing = f"{absent[0].name} does not exist" if absent else operand.missing or "nothing was produced"
    if value is None or (absent and absent == files):
        if not (absent or operand.is_agent_output or side.required):
            return None
        raise MissingError(missing)
    if absent and not (operand.is_agent_output and isinstance(value, list)):
        raise MissingError(missing)
    if absent:  # A metric that allows None in its list gives credit for the other files.
        value = [None if each in absent else each for each in value]
    for file in set(files) - set(absent):
        if not file.is_file():
            raise MissingError(f"{file.name} is not a file")
    if not operand.is_agent_output and isinstance(value, list) and files and None in value:
        raise MissingError("one of its files is missing")
    try:
        value = side.adapter.validate_python(value)
    except ValidationError as error:
        what = "result" if operand.is_agent_output else "value"
        wrong = f"the {what} is of the wrong kind ({first_fault(error)})"
        raise MissingError(missing if absent else wrong) from None
    # pydantic makes a Path of any text, and text from a guest must never name a file of the host.
    if not set(_paths(value)) <= set(files):
        raise MissingError("there is text where a file is needed")
    return value


def _paths(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple | set):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _paths(each)


def _owner(error: UnreadableError, operands: Sequence[Operand]) -> Operand:
    """Return the operand that holds the unreadable file, or else the one whose files are nearest to it."""

    def closeness(file: Path) -> tuple[bool, bool, int]:
        beside = error.path.is_relative_to(file.parent)
        sidecar = beside and error.path.name.startswith(file.stem)
        return error.path.is_relative_to(file), beside, len(file.stem) * sidecar

    ranked = [
        (closeness(file), not operand.is_agent_output, operand)
        for operand in operands
        for file in operand.files()
    ]
    best = max(ranked, key=lambda entry: entry[:2], default=None)
    if best is None or not any(best[0]):
        raise error
    return best[2]


def _blame(operand: Operand, problem: str, credit: float = 0.0) -> Score:
    if operand.is_agent_output:
        return Score(credit, _short(problem))
    raise TaskError(f"The task's own side cannot be used: {_short(problem).rstrip('.')}.")


def _short(reason: str) -> str:
    reason = reason.encode(errors="replace").decode()
    return reason if len(reason) <= MAX_REASON else reason[: MAX_REASON - 3] + "..."

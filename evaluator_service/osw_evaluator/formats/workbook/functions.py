"""The spreadsheet functions and operators that conditional formats commonly use. A range is a list."""

import math
import operator
import re
import statistics
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeGuard

from osw_evaluator.formats.workbook.cells import ErrorValue, Plain, date_of

_COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_DATE_PARTS = {"dddd": "%A", "ddd": "%a", "dd": "%d", "mmmm": "%B", "mmm": "%b", "mm": "%m", "yyyy": "%Y"}


def is_number(value: object) -> TypeGuard[float]:
    return type(value) in (int, float)


def compare(sign: str, left: Plain, right: Plain) -> bool:
    """Compare as a spreadsheet does: numbers sort before text, text before booleans, and case is ignored."""

    def rank(value: Plain, other: Plain) -> tuple[int, Any]:
        if isinstance(value, bool):
            return 2, value
        if is_number(value) or (value == "" and is_number(other)):
            return 0, float(f"{value or 0:.15g}")
        return 1, _text(value).lower()

    return bool(_COMPARISONS[sign](rank(left, right), rank(right, left)))


def call(function: Callable[..., Any], arguments: list[Any]) -> Any:
    """Call a function. An error among the arguments is returned, and unsuitable ones give #VALUE!."""
    error = next((argument for argument in arguments if isinstance(argument, ErrorValue)), None)
    if error and function not in _TAKE_ERRORS.values():
        return error
    try:
        return function(*arguments)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return ErrorValue("#VALUE!")


def _number(value: Any) -> float:
    return float(value or 0)


def _text(value: Any) -> str:
    if isinstance(value, list):
        raise TypeError
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.15g}" if is_number(value) else str(value)


def _numbers(*arguments: Any) -> list[float]:
    values = (value for each in arguments for value in (each if isinstance(each, list) else [each]))
    return list(filter(is_number, values))


def _numeric(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: function(*map(_number, arguments))


def _weekday(days: float, system: float = 1) -> int:
    first_day = {1: 6, 2: 0, 3: 0}.get(int(system), int(system) - 11)
    return (date_of(days).weekday() - first_day) % 7 + (system != 3)


def _round(value: float, digits: float = 0) -> float:
    scale = math.pow(10, int(digits))
    return math.copysign(math.floor(abs(value) * scale + 0.5), value) / scale


def _count_if(values: list[Plain], criterion: Plain) -> int:
    sign = next((sign for sign in ("<>", "<=", ">=", "<", ">", "=") if _text(criterion).startswith(sign)), "")
    text = _text(criterion).removeprefix(sign)
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return sum(compare(sign or "=", value, float(text)) for value in _numbers(values))
    pattern = text.lower().replace("[", "[[]")
    return sum(fnmatchcase(_text(value).lower(), pattern) != (sign == "<>") for value in values)


def _date_text(days: Plain, pattern: Plain) -> str:
    date = date_of(_number(days))
    return re.sub("d+|m+|y+", lambda part: date.strftime(_DATE_PARTS[part[0]]), _text(pattern).lower())


OPERATORS: dict[str, Callable[..., Any]] = {
    **{sign: partial(compare, sign) for sign in _COMPARISONS},
    "&": lambda left, right: _text(left) + _text(right),
    "+": _numeric(operator.add),
    "-": _numeric(operator.sub),
    "*": _numeric(operator.mul),
    "/": _numeric(operator.truediv),
    "^": _numeric(math.pow),
}

_TAKE_ERRORS: dict[str, Callable[..., Any]] = {
    "IF": lambda test, yes, no=False: test if isinstance(test, ErrorValue) else yes if test else no,
    "IFERROR": lambda value, instead: instead if isinstance(value, ErrorValue) else value,
    "ISERROR": lambda value: isinstance(value, ErrorValue),
    "ISNA": lambda value: value == ErrorValue("#N/A"),
    "ISBLANK": lambda value: value == "",
    "ISNUMBER": is_number,
    "ISTEXT": lambda value: isinstance(value, str) and value != "",
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **_TAKE_ERRORS,
    "TRUE": lambda: True,
    "FALSE": lambda: False,
    "AND": lambda *tests: all(tests),
    "OR": lambda *tests: any(tests),
    "NOT": operator.not_,
    "ABS": _numeric(abs),
    "INT": _numeric(math.floor),
    "MOD": _numeric(operator.mod),
    "ROUND": _numeric(_round),
    "VALUE": _number,
    "ISEVEN": _numeric(lambda value: int(value) % 2 == 0),
    "ISODD": _numeric(lambda value: int(value) % 2 == 1),
    "SUM": lambda *values: math.fsum(_numbers(*values)),
    "MAX": lambda *values: max(_numbers(*values), default=0),
    "MIN": lambda *values: min(_numbers(*values), default=0),
    "AVERAGE": lambda *values: statistics.fmean(_numbers(*values)),
    "MEDIAN": lambda *values: statistics.median(_numbers(*values)),
    "COUNT": lambda *values: len(_numbers(*values)),
    "COUNTIF": _count_if,
    "LARGE": lambda values, place: sorted(_numbers(values))[-int(place)],
    "SMALL": lambda values, place: sorted(_numbers(values))[int(place) - 1],
    "RANK": lambda value, values, rising=0: sorted(_numbers(values), reverse=not rising).index(value) + 1,
    "WEEKDAY": _numeric(_weekday),
    "DAY": _numeric(lambda days: date_of(days).day),
    "MONTH": _numeric(lambda days: date_of(days).month),
    "YEAR": _numeric(lambda days: date_of(days).year),
    "TEXT": _date_text,
    "LEN": lambda text: len(_text(text)),
    "LEFT": lambda text, count=1: _text(text)[: int(count)],
    "RIGHT": lambda text, count=1: _text(text)[::-1][: int(count)][::-1],
    "MID": lambda text, start, count: _text(text)[int(start) - 1 :][: int(count)],
    "LOWER": lambda text: _text(text).lower(),
    "UPPER": lambda text: _text(text).upper(),
    "TRIM": lambda text: " ".join(_text(text).split()),
    "EXACT": lambda left, right: _text(left) == _text(right),
    "FIND": lambda part, text: _text(text).index(_text(part)) + 1,
    "SEARCH": lambda part, text: _text(text).lower().index(_text(part).lower()) + 1,
}

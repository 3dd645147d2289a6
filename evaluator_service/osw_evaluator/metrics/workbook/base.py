"""What the rules of `compare_table` share: how they name sheets, and how they word a difference."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from osw_evaluator import TaskError
from osw_evaluator.formats.workbook.book import Sheet, Workbook
from osw_evaluator.formats.workbook.cells import parse_areas
from osw_evaluator.metrics.rules import Rule, brief


def _sheet_key(key: int | str) -> int | str:
    if isinstance(key, str) and not re.fullmatch(r"[RE](I-?[0-9]+|N.+)", key):
        raise ValueError(
            f"{key!r} names no sheet; use 0, RI0 or RNSheet1 for the result, EI0 or ENSheet1 for the gold"
        )
    return key


def _areas(text: str) -> str:
    if not parse_areas(text):
        raise ValueError("the range is empty")
    return text


SheetKey = Annotated[int | str, AfterValidator(_sheet_key)]
AreasText = Annotated[str, AfterValidator(_areas)]


class Books:
    """The result and the gold, each opened once for all rules."""

    def __init__(self, result: Path, expected: Path | None) -> None:
        self._expected = Workbook(expected) if expected else None
        self.result = Workbook(result)

    @property
    def expected(self) -> Workbook:
        if self._expected is None:
            raise TaskError("A rule of compare_table refers to the gold workbook; add `expected`.")
        return self._expected

    def sheet(self, key: int | str) -> Sheet:
        if isinstance(key, int):
            return self.result.sheet(key)
        book = self.result if key[0] == "R" else self.expected
        return book.sheet(int(key[2:]) if key[1] == "I" else key[2:])


class TableRule(Rule):
    @abstractmethod
    def problems(self, books: Books) -> Iterator[str]:
        """The ways in which the result breaks this rule. Only the first is ever worked out."""


class SheetRule(TableRule):
    """A rule about one sheet."""

    sheet_idx: SheetKey

    def problems(self, books: Books) -> Iterator[str]:
        return self.check(books.sheet(self.sheet_idx))

    @abstractmethod
    def check(self, sheet: Sheet) -> Iterator[str]: ...


class PairRule(TableRule):
    """A rule that compares one sheet with another."""

    sheet_idx0: SheetKey
    sheet_idx1: SheetKey

    def problems(self, books: Books) -> Iterator[str]:
        wanted = books.sheet(self.sheet_idx1)  # The gold first: a broken task is not the agent's fault.
        return self.compare(books.sheet(self.sheet_idx0), wanted)

    @abstractmethod
    def compare(self, found: Sheet, wanted: Sheet) -> Iterator[str]: ...


def shown(value: object) -> str:
    """A cell's value or property, as a reason words it."""
    match value:
        case "":
            return "empty"
        case None:
            return "none"
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case str():
            return brief(value)
        case list():
            return "[" + ", ".join(map(shown, value)) + "]"
    return str(value)


def difference(what: str, found: object, wanted: object) -> str:
    return f"{what} is {shown(found)}, expected {shown(wanted)}"


def differences(owner: str, found: Mapping[str, object], wanted: Mapping[str, object]) -> Iterator[str]:
    for name in {**wanted, **found}:
        if found.get(name) != wanted.get(name):
            yield difference(f"{owner} {name}", found.get(name), wanted.get(name))

"""The formulas of conditional formats, whose results no file stores. They are never run as code."""

import re
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from osw_evaluator.formats.workbook.book import Sheet
from osw_evaluator.formats.workbook.cells import Area, Cell, ErrorValue, Plain, plain
from osw_evaluator.formats.workbook.functions import FUNCTIONS, OPERATORS, call
from osw_evaluator.judgement import UnreadableError, UnsupportedError

MAX_TOKENS = 400

_TOKEN = re.compile(
    r""""(?:[^"]|"")*"|(?:'(?:[^']|'')*'!|\#)?[\w.$!:]+(?:(?<=\d[Ee])[-+]\d+)?\(?|<>|<=|>=|\S"""
)
_NUMBER = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[Ee][-+]?\d+)?")
_RELATIVE = re.compile(r"(?<![$A-Z])[A-Z]|(?<![$\d])\d")
# The operators, from the lowest precedence to the highest.
_LEVELS = (("=", "<>", "<", "<=", ">", ">="), ("&",), ("+", "-"), ("*", "/"), ("^",))


class _Term(NamedTuple):
    """Part of a formula, as a function of how far the cell is from the origin."""

    at: Callable[[int, int], Any]
    fixed: bool


class Formula:
    """A formula written for the cell `origin`, whose relative references move with the cell."""

    def __init__(self, text: str, sheet: Sheet, origin: Cell) -> None:
        self._text = text
        self._sheet = sheet
        self._origin = origin
        self._tokens = _TOKEN.findall(text)[::-1]

    def at(self, cell: Cell) -> Plain:
        result = self._whole.at(cell.row - self._origin.row, cell.column - self._origin.column)
        return ErrorValue("#VALUE!") if isinstance(result, list) else result

    @cached_property
    def _whole(self) -> _Term:
        if len(self._tokens) > MAX_TOKENS:
            raise UnreadableError(self._sheet.book.path, f"has a formula of more than {MAX_TOKENS} parts")
        try:
            term = self._expression()
            if self._tokens:
                raise SyntaxError
        except (EOFError, SyntaxError, RecursionError) as error:
            if isinstance(error, EOFError) or "#REF!" in self._text:
                return _constant(ErrorValue("#NAME?"))  # As in the application, it then formats nothing.
            raise self._unsupported(f"the formula {self._text[:160]}") from None
        return term

    def _unsupported(self, what: str) -> UnsupportedError:
        return UnsupportedError(
            f"A conditional format in {self._sheet.book.path.name} uses {what}, which osw cannot "
            "work out; judge this workbook by eye."
        )

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens and self._tokens[-1] in wanted else ""

    def _expression(self, level: int = 0) -> _Term:
        if level == len(_LEVELS):
            term = self._operand()
            return _applied(OPERATORS["/"], [term, _constant(100.0)]) if self._take("%") else term
        term = self._expression(level + 1)
        while operator := self._take(*_LEVELS[level]):
            term = _applied(OPERATORS[operator], [term, self._expression(level + 1)])
        return term

    def _operand(self) -> _Term:
        if not self._tokens:
            raise EOFError
        token = self._tokens.pop()
        if token in ("+", "-"):
            return _applied(OPERATORS[token], [_constant(0.0), self._operand()])
        if token.endswith("("):
            return self._call(token[:-1].upper().removeprefix("_XLFN."))
        if token.startswith('"'):
            return _constant(token[1:-1].replace('""', '"'))
        if _NUMBER.fullmatch(token):
            return _constant(float(token))
        if token.upper() in ("TRUE", "FALSE"):
            return _constant(token.upper() == "TRUE")
        return self._reference(token)

    def _call(self, name: str) -> _Term:
        arguments: list[_Term] = []
        while not self._take(")"):
            if arguments and not self._take(","):
                raise SyntaxError
            arguments.append(self._expression())
        if not name and len(arguments) == 1:
            return arguments[0]
        if name == "ROW" and not arguments:
            return _Term(lambda down, _: self._origin.row + down, fixed=False)
        if name == "COLUMN" and not arguments:
            return _Term(lambda _, across: self._origin.column + across, fixed=False)
        if name not in FUNCTIONS:
            raise self._unsupported(f"{name}()")
        return _applied(FUNCTIONS[name], arguments)

    def _reference(self, token: str) -> _Term:
        name, _, address = token.rpartition("!")
        name, address = name.strip("'").replace("''", "'"), address.upper()
        try:
            area = Area.parse(address)
        except ValueError:
            if token.isidentifier() and not self._sheet.book.defines(token):
                return _constant(ErrorValue("#NAME?"))
            raise SyntaxError from None
        if name and name not in self._sheet.book.names:
            return _constant(ErrorValue("#REF!"))
        sheet = self._sheet.book.sheet(name) if name else self._sheet
        corners = address.split(":")
        moves = [
            any(kind(found) for found in _RELATIVE.findall(corner))
            for corner in (corners[0], corners[-1])
            for kind in (str.isdigit, str.isalpha)
        ]

        @lru_cache(maxsize=1)
        def values(moved: Area) -> Plain | list[Plain]:
            if len(corners) == 1:
                return plain(sheet.value(moved.first))
            return [plain(sheet.value(cell)) for cell in moved.cells(sheet.last)]

        def at(down: int, across: int) -> Plain | list[Plain]:
            steps = zip(area, (down, across, down, across), moves, strict=True)
            return values(Area(*(edge + step * free for edge, step, free in steps)))

        return _Term(at, fixed=not any(moves))


def _constant(value: Plain) -> _Term:
    return _Term(lambda _down, _across: value, fixed=True)


def _applied(function: Callable[..., Any], arguments: list[_Term]) -> _Term:
    def at(down: int, across: int) -> Any:
        return call(function, [argument.at(down, across) for argument in arguments])

    # MAX($B$2:$B$9999) is worked out once, not once for each cell.
    return _constant(at(0, 0)) if all(argument.fixed for argument in arguments) else _Term(at, fixed=False)

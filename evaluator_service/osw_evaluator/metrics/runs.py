"""Comparing formatted text, however it happens to be split into runs."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar


class HasText(Protocol):
    @property
    def text(self) -> str: ...


R = TypeVar("R", bound=HasText)
S = TypeVar("S", bound=HasText)


def side_by_side(found: Iterable[R], wanted: Iterable[S]) -> Iterator[tuple[R, S]]:
    """The pairs of runs that share a character of the same text. White space is left out of the count."""
    theirs = _with_ends(wanted)
    other, other_end = next(theirs, (None, 0))
    for run, end in _with_ends(found):
        while other is not None:
            yield run, other
            finished = other_end
            if finished <= end:
                other, other_end = next(theirs, (None, 0))
            if finished >= end:
                break


def _with_ends(runs: Iterable[R]) -> Iterator[tuple[R, int]]:
    end = 0
    for run in runs:
        if length := len("".join(run.text.split())):
            end += length
            yield run, end

"""Sides that are one file or a list of them."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from osw_evaluator import Score

Files = Path | list[Path | None]
"""In a list, None stands for a file that is missing."""


def listed(files: Files) -> list[Path | None]:
    return [files] if isinstance(files, Path) else files


def pairs(first: Files, second: Files) -> list[tuple[Path | None, Path | None]]:
    """The files, side by side. What one side lacks is None."""
    return list(zip_longest(listed(first), listed(second))) or [(None, None)]


def mean(scores: Sequence[tuple[str, Score]], otherwise: str) -> Score:
    """The mean of named scores, with the reason of the first that falls short."""
    reasons = (f"{name}: {score.reason}" for name, score in scores if score.value < 1)
    return Score(sum(score.value for _, score in scores) / len(scores), next(reasons, otherwise))

"""Text for people to read: progress, scores, and text that is not trusted."""

import sys

_LEAST_SHOWN = 1e-6


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Return text from a guest, a task or an agent with its control characters escaped."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def score_text(score: float, *, percent: bool = False) -> str:
    """Return a score from 0 to 1 as `0.75`, or as `75.0%` with `percent`.

    Only 1 reads as full marks and only 0 as none: a score near either gets the digits that tell it apart.
    """
    decimals = 3 if percent else 2
    if 0 < score < 1:
        score = min(max(score, _LEAST_SHOWN), 1 - _LEAST_SHOWN)
        while not 0 < round(score, decimals) < 1:
            decimals += 1
    score = round(score, decimals)
    return f"{score:.{decimals - 2}%}" if percent else f"{score:.{decimals}f}"

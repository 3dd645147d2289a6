"""Text for the person at the terminal."""

import sys


def progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Return text from a guest, a task or an agent with its control characters escaped."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)

"""Text files: UTF-8, with or without a byte-order mark, with any line ends."""

from pathlib import Path

from osw_evaluator.judgement import UnreadableError

MAX_TEXT_BYTES = 64 * 2**20


def check_size(path: Path, limit: int, *, may_be_empty: bool = False) -> None:
    size = path.stat().st_size
    if size > limit:
        raise UnreadableError(path, f"is larger than {limit // 2**20} MiB")
    if size == 0 and not may_be_empty:
        raise UnreadableError(path, "is empty")


def read_text(path: Path, *, may_be_empty: bool = False) -> str:
    """The text, with every line end as a line feed."""
    check_size(path, MAX_TEXT_BYTES, may_be_empty=may_be_empty)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UnreadableError(path, "is not UTF-8 text") from None

"""JSON, JSON with comments as VS Code writes it, Python literals and YAML."""

import ast
import json
import re
from pathlib import Path
from typing import Any

from osw_evaluator.formats.text import check_size, read_text
from osw_evaluator.judgement import UnreadableError

MAX_YAML_BYTES = 2 * 2**20
MAX_LITERAL_CHARACTERS = 2**20

# Both match strings first, to leave them alone. An unclosed string or comment runs to the end, so
# that no text is scanned twice.
_STRING = r'("(?:[^"\\]++|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(_STRING + r"|,(?=\s*+[\]}])", re.DOTALL)


def parse_commented_json(text: str) -> Any:
    """Like `json.loads`, but comments and trailing commas are allowed."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        for extra in (_COMMENT, _TRAILING_COMMA):
            text = extra.sub(lambda match: match[1] or " ", text)
        return json.loads(text)


def parse_literal(text: str) -> Any:
    """The data that a program printed as JSON or as a Python literal; None if it is neither."""
    if len(text) > MAX_LITERAL_CHARACTERS:
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text.strip())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def read_json(path: Path, *, comments: bool = False) -> Any:
    text = read_text(path)
    try:
        return parse_commented_json(text) if comments else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(path, f"is not JSON ({error})") from None


def read_yaml(path: Path) -> Any:
    import yaml

    check_size(path, MAX_YAML_BYTES)
    try:
        # The C loader is faster, but deep nesting overflows its stack.
        return yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError, LookupError, AttributeError) as error:
        # PyYAML raises the last two for a value that does not fit its tag.
        raise UnreadableError(path, f"is not YAML ({' '.join(str(error).split())})") from None


def dig(data: Any, *keys: str | int, default: Any = None) -> Any:
    """The value under these keys and indexes, or `default` if the data has another shape."""
    for key in keys:
        if not isinstance(data, dict | list):
            return default
        try:
            data = data[key]  # type: ignore[index]
        except (LookupError, TypeError):
            return default
    return data

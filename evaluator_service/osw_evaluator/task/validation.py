"""Validation that says where in the JSON each fault is, and finds the keys that nothing reads."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from osw_evaluator.registry import suggestion
from osw_evaluator.vocabulary.signatures import Signature

MAX_FINDINGS = 100
INVALID: Any = object()
# An unknown key this similar to an absent one is a typing mistake. Ignoring it would change the score.
_TYPO_SIMILARITY = 0.85
_COMMENT_MARKS = ("_", "$")  # The latter is for `$schema`.


@dataclass(frozen=True)
class Finding:
    json_path: str
    text: str

    def sentence(self) -> str:
        text = self.text if self.text.endswith((".", "?")) else f"{self.text}."
        return f"{self.json_path}: {text}" if self.json_path else text


@dataclass
class Findings:
    problems: list[Finding] = field(default_factory=list)
    ignored: list[Finding] = field(default_factory=list)

    def problem(self, json_path: str, text: str) -> None:
        _add(self.problems, Finding(json_path, text))

    def notes(self) -> tuple[str, ...]:
        return tuple(each.sentence() for each in self.ignored)

    def validate(self, adapter: TypeAdapter[Any], value: Any, where: str, *, extras: bool = True) -> Any:
        """The validated value, or INVALID. With `extras`, keys that the type does not know are recorded."""
        try:
            return adapter.validate_python(value, extra="forbid" if extras else None)
        except ValidationError as error:
            unknown = [each for each in error.errors(include_url=False) if each["type"] == "extra_forbidden"]
        try:
            checked, faults = adapter.validate_python(value), []
        except ValidationError as error:
            checked, faults = INVALID, error.errors(include_url=False)
        passed_on = set(_extra_keys(checked))
        for each in [each for each in unknown if each["loc"][-1] not in passed_on][:MAX_FINDINGS]:
            path, parent = _locate(value, each["loc"][:-1], where)
            self.unknown_key(path, str(each["loc"][-1]), _keys(adapter) - set(parent))
        # Each member of a union reports its own fault: keep the one that got furthest.
        located = [(*_locate_fault(value, each, where), each) for each in faults[:MAX_FINDINGS]]
        seen: set[str] = set()
        for path, _, each in located:
            if path not in seen and not any(
                other.startswith((f"{path}.", f"{path}[")) for other, *_ in located
            ):
                seen.add(path)
                self.problem(path, _explain(each))
        return checked

    def validate_keys(self, signature: Signature, keys: Any, where: str) -> Any:
        """Like `validate`, for the keys that a task gives to a step, a getter or a metric."""
        return self.validate(signature.adapter, keys, where, extras=not signature.takes_any_key)

    def unknown_key(self, where: str, key: str, absent: set[str], *, report: bool = True) -> None:
        if key.startswith(_COMMENT_MARKS):
            return
        if meant := closest_key(key, absent):
            self.problem(join(where, key), f"nothing reads this key; did you mean {meant!r}?")
        elif report:
            _add(self.ignored, Finding(join(where, key), "nothing reads this key"))


def closest_key(key: str, known: Iterable[str]) -> str:
    """Return the known key that this one equals or resembles, or "" if none does or it is a comment."""
    close = difflib.get_close_matches(key[:200].lower(), known, n=1, cutoff=_TYPO_SIMILARITY)
    return close[0] if close and not key.startswith(_COMMENT_MARKS) else ""


def join(where: str, part: str | int) -> str:
    return f"{where}[{part}]" if isinstance(part, int) else f"{where}.{part}" if where else part


def _add(findings: list[Finding], finding: Finding) -> None:
    if len(findings) < MAX_FINDINGS and finding not in findings:
        findings.append(finding)


def _extra_keys(value: Any) -> Iterator[str]:
    """Yield the unknown keys that a model accepts on purpose, in order to pass them on."""
    if isinstance(value, BaseModel):
        yield from value.model_extra or ()
        value = list(vars(value).values())
    for each in value if isinstance(value, list) else ():
        yield from _extra_keys(each)


def _locate(value: Any, steps: Sequence[str | int], where: str) -> tuple[str, Any]:
    """Return the JSON path and value at a pydantic location, skipping its names of union members."""
    for part in steps:
        in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
        if in_list or (isinstance(value, dict) and part in value):
            value, where = value[part], join(where, part)
    return where, value


def _locate_fault(value: Any, fault: ErrorDetails, where: str) -> tuple[str, Any]:
    if fault["type"] == "missing":
        path, parent = _locate(value, fault["loc"][:-1], where)
        return join(path, fault["loc"][-1]), parent
    return _locate(value, fault["loc"], where)


def _explain(fault: ErrorDetails) -> str:
    details = fault.get("ctx", {})
    if fault["type"] == "missing":
        return "this key is required"
    if fault["type"] in ("literal_error", "union_tag_invalid"):
        given = str(details.get("tag", fault["input"]))
        known = re.findall(r"'([^']*)'", str(details.get("expected_tags") or details.get("expected")))
        if known:
            return f"{given[:80]!r} is not known; {suggestion(given, known) or f'use one of {known}'}"
    if fault["type"] in ("model_type", "model_attributes_type", "dict_type"):
        return "this should be an object"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "this should")
    return message[:1].lower() + message[1:300]


@cache
def _keys(adapter: TypeAdapter[Any]) -> set[str]:
    def walk(schema: Any) -> Iterator[str]:
        if isinstance(schema, dict):
            yield from schema.get("properties", ())
        if isinstance(schema, dict | list):
            for each in schema.values() if isinstance(schema, dict) else schema:
                yield from walk(each)

    try:
        return set(walk(adapter.json_schema()))
    except PydanticUserError:
        return set()

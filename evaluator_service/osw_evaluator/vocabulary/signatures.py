"""Validating a task's JSON against the signature of the function that it names."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, Field, TypeAdapter, ValidationError, create_model

from osw_evaluator.context import Context
from osw_evaluator.parameters import Resources

SIDE_NAMES = ("result", "expected")


@dataclass(frozen=True)
class SideParameter:
    """A metric's positional parameter, which takes the result or the expected value."""

    annotation: Any
    required: bool

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation)

    @property
    def takes_many_files(self) -> bool:
        return any(get_origin(part) in (list, Sequence) and Path in _parts(part) for part in self._parts)

    def mismatch(self, returned: Any) -> str:
        """Return why a getter with this return type can never suit the parameter, or "" if it can."""
        gives = _parts(returned)
        if Any in gives or Any in self._parts or object in self._parts:
            return ""
        if Path not in gives and Path in self._parts and not _has_values(self._parts):
            return "compares files, and this getter gives none"
        if Path in gives and Path not in self._parts and not _has_values(gives):
            return "compares values, and this getter gives a file"
        return ""

    @cached_property
    def _parts(self) -> list[Any]:
        return _parts(self.annotation)


def _parts(annotation: Any) -> list[Any]:
    """A type, and all the types and markers in it."""
    return [annotation, *(part for each in get_args(annotation) for part in _parts(each))]


def _has_values(parts: list[Any]) -> bool:
    return any(isinstance(part, type) and part not in (Path, NoneType) for part in parts)


class Signature:
    """A function's parameters: perhaps the context, then a metric's sides, then the keys of the JSON."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._hints = get_type_hints(function, include_extras=True)
        parameters = list(inspect.signature(function).parameters.values())
        self.takes_context = bool(parameters) and self._hints.get(parameters[0].name) is Context
        self.returns = self._hints.get("return", Any)
        self.sides = [
            SideParameter(self._hints.get(each.name, Any), each.default is each.empty)
            for each in parameters[self.takes_context :]
            if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        ]
        self.keywords = [each for each in parameters if each.kind is each.KEYWORD_ONLY]
        self.takes_any_key = any(each.kind is each.VAR_KEYWORD for each in parameters)

    @cached_property
    def model(self) -> type[BaseModel]:
        # Fields go by alias, since a parameter may have the name of one of BaseModel's attributes.
        fields: dict[str, Any] = {
            f"key_{each.name}": (
                self._hints.get(each.name, Any),
                Field(... if each.default is each.empty else each.default, alias=each.name.removesuffix("_")),
            )
            for each in self.keywords
        }
        return create_model(self.function.__name__, **fields)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.model)

    def arguments(self, given: Mapping[str, Any], resources: Resources | None = None) -> dict[str, Any]:
        """The keyword arguments for this JSON. Raises pydantic's ValidationError."""
        checked = self.model.model_validate(given, context=resources)
        known = {name.removeprefix("key_"): value for name, value in checked}
        return {**given, **known} if self.takes_any_key else known


@cache
def signature_of(function: Callable[..., Any]) -> Signature:
    return Signature(function)


def first_fault(error: ValidationError) -> str:
    """The first thing that is wrong with a value, in a few words."""
    fault = error.errors(include_url=False)[0]
    where = ".".join(map(str, fault["loc"]))
    return f"{where}: {fault['msg']}" if where else fault["msg"]

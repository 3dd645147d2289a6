"""The task format for editors (a JSON Schema) and for people (Markdown), both made from the code."""

import inspect
import json
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import TypeAdapter

from osw_evaluator.registry import Registry, getter, is_task_owned, metric, step
from osw_evaluator.task.outline import INFEASIBLE, GetterEntry, TaskFile
from osw_evaluator.vocabulary.plugins import load_vocabulary
from osw_evaluator.vocabulary.signatures import SIDE_NAMES, signature_of

Schema = dict[str, Any]

_INTRODUCTION = """\
# Steps, getters and metrics

Every name that a task may use; [tasks.md](tasks.md) explains the format. `osw-ctl task reference` prints this
page from the code, with your plugins. A key with no default is required."""


def json_schema() -> Schema:
    load_vocabulary()
    adapters: list[Any] = [(("", "task"), "validation", TypeAdapter(TaskFile))]
    adapters.append((("", "getter"), "validation", TypeAdapter(GetterEntry)))
    for kind in (step, getter, metric):
        adapters += [
            ((kind.kind, name), "validation", signature_of(f).adapter) for name, f in kind.functions.items()
        ]
    references, top = TypeAdapter.json_schemas(adapters)
    definitions = top["$defs"]

    def cases(kind: Registry, key: str, then: Callable[[Schema], Schema]) -> list[Schema]:
        return [
            {
                "if": {"properties": {key: {"const": name}}, "required": [key]},
                "then": then(references[(kind.kind, name), "validation"]),
            }
            for name in sorted(kind.functions)
        ]

    for kind, entry in ((step, definitions["StepEntry"]), (getter, definitions["GetterEntry"])):
        entry["properties"]["type"]["enum"] = sorted(kind.functions)
    definitions["GetterEntry"]["allOf"] = cases(getter, "type", lambda keys: keys)
    definitions["StepEntry"]["allOf"] = cases(step, "type", lambda keys: {"properties": {"parameters": keys}})

    evaluator = definitions["EvaluatorEntry"]
    evaluator["allOf"] = cases(metric, "func", lambda keys: {"properties": {"options": keys}})
    names = sorted(metric.functions)
    one = {"anyOf": [references[("", "getter"), "validation"], {"enum": [None, {}]}]}
    evaluator["properties"]["func"]["anyOf"] = [
        {"enum": [*names, INFEASIBLE]},
        {"type": "array", "items": {"enum": names}},
    ]
    for side in SIDE_NAMES:
        evaluator["properties"][side]["anyOf"] = [one, {"type": "array", "items": one}]
    _allow_quoted_booleans(definitions)
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **definitions.pop("TaskFile"), "$defs": definitions}


def _allow_quoted_booleans(schema: Any) -> None:
    """OSWorld's tasks write "true" for true."""
    if isinstance(schema, dict | list):
        for each in schema.values() if isinstance(schema, dict) else schema:
            _allow_quoted_booleans(each)
    if isinstance(schema, dict) and schema.get("type") == "boolean":
        del schema["type"]
        schema["enum"] = [True, False, "true", "false"]


def markdown() -> str:
    load_vocabulary()
    parts = [_INTRODUCTION]
    for kind in (step, getter, metric):
        parts.append(f"## {kind.kind.capitalize()}s")
        names: dict[Callable[..., Any], list[str]] = {}
        for name, function in sorted(kind.functions.items()):
            names.setdefault(function, []).append(name)
        for function, aliases in names.items():
            parts += [
                f"### {', '.join(f'`{name}`' for name in aliases)}",
                *filter(None, _entry(kind, function)),
            ]
    return "\n\n".join(parts) + "\n"


def _entry(kind: Registry, function: Callable[..., Any]) -> Iterator[str]:
    summary = " ".join((inspect.getdoc(function) or "").partition("\n\n")[0].split())
    yield summary + (" The value is the task's own, not the agent's." if is_task_owned(function) else "")
    signature = signature_of(function)
    lines: list[str] = []
    if kind is metric:
        for name, side in zip(SIDE_NAMES, signature.sides, strict=False):
            schema = side.adapter.json_schema()
            lines += _describe(
                f"*{name}*", schema, schema.get("$defs", {}), "" if side.required else ", optional"
            )
    schema = signature.adapter.json_schema()
    yield "\n".join([*lines, *_keys(schema, schema.get("$defs", {}), "", ())])


def _keys(schema: Schema, definitions: Schema, indent: str, seen: tuple[str, ...]) -> Iterator[str]:
    for key, each in schema.get("properties", {}).items():
        tail = "" if key in schema.get("required", ()) else ", optional"
        if each.get("default") not in (None, "", [], {}):
            tail = f", default `{json.dumps(each['default'])}`"
        yield from _describe(f"`{key}`", each, definitions, tail, indent, seen)


def _describe(
    label: str, schema: Schema, definitions: Schema, tail: str, indent: str = "", seen: tuple[str, ...] = ()
) -> Iterator[str]:
    objects: list[str] = []
    yield f"{indent}- {label}: {_type(schema, definitions, objects)}{tail}"
    objects = [name for name in dict.fromkeys(objects) if name not in seen]
    for name in objects:
        if len(objects) > 1:
            yield f"{indent}  - one kind:"
        yield from _keys(definitions[name], definitions, indent + "  " * min(len(objects), 2), (*seen, name))
    yield from _keys(schema, definitions, indent + "  ", seen)


def _type(schema: Any, definitions: Schema, objects: list[str]) -> str:
    """A type in words. The names of the objects in it are added to `objects`."""
    if not isinstance(schema, dict):
        return "any"
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if "properties" not in definitions[name]:
            return _type(
                {key: each for key, each in definitions[name].items() if key in ("enum", "type")}, {}, []
            )
        objects.append(name)
        return "object"
    if members := schema.get("anyOf") or schema.get("oneOf"):
        words = dict.fromkeys(_type(each, definitions, objects) for each in members)
        return " or ".join(word for word in words if word != "null")
    if values := schema.get("enum") or ("const" in schema and [schema["const"]]):
        return " or ".join(f"`{json.dumps(value)}`" for value in values)
    if schema.get("type") == "array":
        items = _type(schema.get("items"), definitions, objects)
        return "list" if items == "any" else f"list of ({items})" if " or " in items else f"list of {items}"
    if isinstance(values := schema.get("additionalProperties"), dict) and values:
        return f"object of {_type(values, definitions, objects)}"
    return "file" if schema.get("format") == "path" else str(schema.get("type", "any"))

"""Prints the Python API reference: `python docs/python_api.py > docs/python-api.md`.

It is made from the signatures and docstrings in the source, and fails if a public name has no docstring.
"""

import ast
import inspect
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise

# Each module of the reference, with the names to show. None means its `__all__`, or else all that it defines.
MODULES = {
    "osw": None,
    "osw.client.guest": ["Guest", "CommandResult"],
    "osw.compat.controller": ["Controller"],
    "osw.actions": None,
    "osw.images": ["image_options", "decode", "to_screen", "to_image"],
    "osw.tree": None,
    "osw.frames": ["watch_frames", "watch_encoded", "Frame"],
    "osw.recording": ["start_recording", "stop_recording"],
    "osw.tunnel": ["forward_port"],
    "osw.evidence": ["read_evidence", "read_member", "unpack", "Evidence", "Check", "Side"],
    "osw.adapters.gym": ["DesktopGym"],
    "osw.errors": None,
    "osw_evaluator": None,
}
# Users are handed these objects and never construct them.
NOT_CONSTRUCTED = {"Client", "Context", "Controller", "Desktop", "Episode", "Guest", "Lease"}
INTRODUCTION = """\
# Python API

This page is generated from the docstrings by `docs/python_api.py`. Types such as `Action`, `Observation` and
`Tree` are messages of the protocol, which the [API reference](api.md) describes."""


@cache
def source_of(module: str) -> ast.Module:
    return ast.parse(inspect.getsource(import_module(module)))


def statements(body: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt, str]]:
    """Yield the name, the statement and the docstring of each public definition or assignment in a body."""
    for node, following in pairwise([*body, ast.Pass()]):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                name, text = node.name, ast.get_docstring(node)
            case ast.AnnAssign(target=target) | ast.Assign(targets=[target]):
                name = ast.unparse(target).removeprefix("self.")
                text = ast.get_docstring(ast.Module([following], []))
            case _:
                continue
        if name.isidentifier() and not name.startswith("_"):
            yield name, node, text or ""


def find(module: str, name: str) -> tuple[ast.stmt, str] | None:
    """Return the statement that defines a name, and its docstring; or None for a submodule or a message."""
    for defined, node, text in statements(source_of(module).body):
        if defined == name:
            return node, text
    for node in ast.walk(source_of(module)):
        imports_it = isinstance(node, ast.ImportFrom) and name in (each.name for each in node.names)
        if imports_it and node.module != module and not node.module.startswith("osw.v1"):
            return find(node.module, name)
    return None


def signature(name: str, function: ast.FunctionDef) -> str:
    """Return the function's signature without `self` and annotations, but with the type that it returns."""
    arguments = ast.parse(f"def f({ast.unparse(function.args)}): ...").body[0].args
    arguments.args = [each for each in arguments.args if each.arg not in ("self", "cls")]
    for each in ast.walk(arguments):
        if isinstance(each, ast.arg):
            each.annotation = None
    returns = ast.unparse(function.returns).strip("'") if function.returns else "None"
    if "property" in map(ast.unparse, function.decorator_list):
        return f"{name}: {returns}"
    return f"{name}({ast.unparse(arguments)})" + ("" if returns == "None" else f" -> {returns}")


def required(name: str, text: str) -> str:
    return text or sys.exit(f"{name} is public, but has no docstring.")


def describe_class(name: str, node: ast.ClassDef, text: str) -> Iterator[str]:
    yield f"### `{name}`"
    yield required(name, text)
    if bases := [f"`{base.id}`" for base in node.bases if isinstance(base, ast.Name)]:
        yield f"It extends {', '.join(bases)}."
    members = list(statements(node.body))
    for each in node.body:
        if isinstance(each, ast.FunctionDef) and each.name == "__init__":
            if name not in NOT_CONSTRUCTED:
                yield f"`{signature(name, each)}`"
            members = [member for member in statements(each.body) if member[2]] + members
    attributes, methods = [], []
    for member, statement, about in members:
        if isinstance(statement, ast.FunctionDef):
            label = f"{name}.{member}"
            methods += [f"#### `{signature(label, statement)}`", required(label, about)]
        elif about or isinstance(statement, ast.AnnAssign):
            label = ast.unparse(statement) if statement in node.body else member
            attributes.append(f"- `{label}`" + (f": {' '.join(about.split())}" if about else ""))
    if attributes:
        yield "\n".join(attributes)
    yield from methods


def describe_module(module: str, names: list[str] | None) -> Iterator[str]:
    body = source_of(module).body
    defined = [name for name, node, _ in statements(body) if isinstance(node, ast.ClassDef | ast.FunctionDef)]
    yield f"## {module}"
    yield required(module, ast.get_docstring(source_of(module)))
    for name in names or sorted(getattr(import_module(module), "__all__", defined), key=str.lower):
        match find(module, name):
            case ast.ClassDef() as node, text:
                yield from describe_class(name, node, text)
            case ast.FunctionDef() | ast.AsyncFunctionDef() as node, text:
                yield from (f"### `{signature(name, node)}`", required(name, text))
            case _, text:
                yield from (f"### `{name}`", required(name, text))


if __name__ == "__main__":
    contents = "\n".join(f"- [`{module}`](#{module.replace('.', '')})" for module in MODULES)
    sections = (part for module, names in MODULES.items() for part in describe_module(module, names))
    print(INTRODUCTION, contents, *sections, sep="\n\n")

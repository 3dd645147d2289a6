"""The names that a task may use. Each step, getter and metric is one decorated, typed function."""

import difflib
import pkgutil
from collections.abc import Callable, Iterable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from osw_evaluator.judgement import TaskError

F = TypeVar("F", bound=Callable[..., Any])


class Registry:
    """The functions of one kind, by name."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.functions: dict[str, Callable[..., Any]] = {}

    def __call__(self, function: F) -> F:
        """Register a function under its own name."""
        return self.named(function.__name__)(function)

    def named(self, *names: str) -> Callable[[F], F]:
        """Register a function under these names."""

        def register(function: F) -> F:
            for name in names:
                if self.functions.setdefault(name, function) is not function:
                    raise ValueError(f"There is already a {self.kind} called {name!r}; choose another name.")
            return function

        return register

    def find(self, name: str) -> Callable[..., Any]:
        """The function of that name. Raises TaskError, with the nearest known name, if there is none."""
        if name not in self.functions:
            load_builtins()
        if name not in self.functions:
            remedy = suggestion(name, self.functions) or "`osw-ctl task reference` lists them."
            raise TaskError(f"There is no {self.kind} called {name!r}; {remedy}")
        return self.functions[name]


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question that offers the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name[:200].lower(), list(known), n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else ""


step = Registry("step")
getter = Registry("getter")
metric = Registry("metric")


@cache
def load_builtins() -> None:
    for kind in ("steps", "getters", "metrics"):
        package = import_module(f"osw_evaluator.{kind}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)


def task_owned(function: F) -> F:
    """Mark a getter whose value comes from the task. Any other getter's value is the agent's work."""
    vars(function)["task_owned"] = True
    return function


def is_task_owned(function: Callable[..., Any]) -> bool:
    return "task_owned" in vars(function)

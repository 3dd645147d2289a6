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
    """The steps, the getters or the metrics, by name. An instance is also the decorator that adds one."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.functions: dict[str, Callable[..., Any]] = {}

    def __call__(self, function: F) -> F:
        """Register a function under its own name, and return it. Raises ValueError if the name is taken."""
        return self.named(function.__name__)(function)

    def named(self, *names: str) -> Callable[[F], F]:
        """Return a decorator that registers a function under these names instead of its own."""

        def register(function: F) -> F:
            for name in names:
                if self.functions.setdefault(name, function) is not function:
                    raise ValueError(f"There is already a {self.kind} called {name!r}; choose another name.")
            return function

        return register

    def find(self, name: str) -> Callable[..., Any]:
        """Return the function of that name. Raises TaskError, suggesting a similar name, if there is none."""
        if name not in self.functions:
            load_builtins()
        if name not in self.functions:
            remedy = suggestion(name, self.functions) or "`osw-ctl task reference` lists them."
            raise TaskError(f"There is no {self.kind} called {name!r}; {remedy}")
        return self.functions[name]


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return "did you mean ...?" with the most similar known name, or "" if none is similar."""
    nearest = difflib.get_close_matches(name[:200].lower(), list(known), n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else ""


step = Registry("step")
"""Registers a setup step, which takes a Context and the task's keys as keywords, and returns nothing."""
getter = Registry("getter")
"""Registers a getter, which is called like a step and returns JSON data, with a Path for each file."""
metric = Registry("metric")
"""Registers a metric, which takes the result, any expected value and keyword options, and returns a Score."""


@cache
def load_builtins() -> None:
    for kind in ("steps", "getters", "metrics"):
        package = import_module(f"osw_evaluator.{kind}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)


def task_owned(function: F) -> F:
    """Mark a getter whose value comes from the task, and return it. Other getters fetch the agent's work."""
    vars(function)["task_owned"] = True
    return function


def is_task_owned(function: Callable[..., Any]) -> bool:
    return "task_owned" in vars(function)

"""The names that a task may use. Each step, getter and metric is one decorated, typed function."""

import pkgutil
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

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


step = Registry("step")
getter = Registry("getter")
metric = Registry("metric")


@cache
def load_builtins() -> None:
    for kind in ("steps", "getters", "metrics"):
        package = import_module(f"osw_evaluator.{kind}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)

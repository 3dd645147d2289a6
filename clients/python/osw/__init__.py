"""A real Linux desktop for computer-use agents: reset it to a task, act on it, score the result.

The names below are imported on first use, so that importing a part of the package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from osw.version import __version__

if TYPE_CHECKING:
    from osw import actions
    from osw.client.aio import connect_async
    from osw.client.connection import Client, Desktop, Lease, connect
    from osw.client.episode import Episode, observing
    from osw.client.scoring import score
    from osw.compat.desktop_env import DesktopEnv
    from osw.errors import OswError
    from osw.local.pools import PoolConfig
    from osw.scope import time_limit
    from osw.tasks.task import Task, load_task, load_tasks
    from osw.verdict import NotScoredError, Verdict

_MODULES = {
    "client.aio": ("connect_async",),
    "client.connection": ("Client", "Desktop", "Lease", "connect"),
    "compat.desktop_env": ("DesktopEnv",),
    "client.episode": ("Episode", "observing"),
    "errors": ("OswError",),
    "local.pools": ("PoolConfig",),
    "scope": ("time_limit",),
    "client.scoring": ("score",),
    "tasks.task": ("Task", "load_task", "load_tasks"),
    "verdict": ("NotScoredError", "Verdict"),
}

__all__ = [
    "Client",
    "Desktop",
    "DesktopEnv",
    "Episode",
    "Lease",
    "NotScoredError",
    "OswError",
    "PoolConfig",
    "Task",
    "Verdict",
    "__version__",
    "actions",
    "connect",
    "connect_async",
    "load_task",
    "load_tasks",
    "observing",
    "score",
    "time_limit",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "actions":
            return import_module("osw.actions")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"osw.{module}"), name)
        raise AttributeError(f"module 'osw' has no attribute {name!r}")

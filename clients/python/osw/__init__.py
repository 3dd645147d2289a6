"""A real Linux desktop for computer-use agents: reset it to a task, act on it, score the result.

The names below are imported on first use, so that importing a part of the package stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from osw.version import __version__ as __version__

_MODULES = {
    "client.aio": ("connect_async",),
    "client.connection": ("Client", "Desktop", "Lease", "connect"),
    "client.episode": ("Episode", "observing"),
    "client.scoring": ("score",),
    "compat.desktop_env": ("DesktopEnv",),
    "errors": ("OswError",),
    "local.pools": ("PoolConfig",),
    "scope": ("time_limit",),
    "tasks.task": ("Task", "load_task", "load_tasks"),
    "verdict": ("NotScoredError", "Verdict"),
}

if TYPE_CHECKING:
    from osw import actions as actions
    from osw.client.aio import connect_async as connect_async
    from osw.client.connection import Client as Client
    from osw.client.connection import Desktop as Desktop
    from osw.client.connection import Lease as Lease
    from osw.client.connection import connect as connect
    from osw.client.episode import Episode as Episode
    from osw.client.episode import observing as observing
    from osw.client.scoring import score as score
    from osw.compat.desktop_env import DesktopEnv as DesktopEnv
    from osw.errors import OswError as OswError
    from osw.local.pools import PoolConfig as PoolConfig
    from osw.scope import time_limit as time_limit
    from osw.tasks.task import Task as Task
    from osw.tasks.task import load_task as load_task
    from osw.tasks.task import load_tasks as load_tasks
    from osw.verdict import NotScoredError as NotScoredError
    from osw.verdict import Verdict as Verdict
else:
    __all__ = ["__version__", "actions"]
    __all__ += [name for names in _MODULES.values() for name in names]

    def __getattr__(name: str) -> Any:
        if name == "actions":
            return import_module("osw.actions")
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"osw.{module}"), name)
        raise AttributeError(f"module 'osw' has no attribute {name!r}")

"""Users' own steps, getters and metrics: installed packages, and the files that `OSW_PLUGINS` names."""

import os
import sys
import threading
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from osw_evaluator.judgement import TaskError
from osw_evaluator.registry import getter, load_builtins, metric, step

ENTRY_POINT_GROUP = "osw.plugins"
_PREFIX = "osw_plugin_"

_lock = threading.Lock()
_loaded: dict[Path, bytes] = {}


def load_vocabulary() -> None:
    """Register every name. Plugin files that have changed are read again, so no stale metric scores."""
    global _loaded
    with _lock:
        load_builtins()
        _load_packages()
        sources = plugin_files()
        if sources == _loaded:
            return
        _loaded = {}
        for registry in (step, getter, metric):
            registry.functions = {
                name: function
                for name, function in registry.functions.items()
                if not function.__module__.startswith(_PREFIX)
            }
        for index, (path, source) in enumerate(sources.items()):
            _execute(f"{_PREFIX}{index}", path, source)
        _loaded = sources


@cache
def _load_packages() -> None:
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except Exception as error:
            raise _broken(entry.value, error) from error


def installed_packages() -> list[str]:
    """Return the names of the top-level packages that offer plugins."""
    return sorted({entry.module.partition(".")[0] for entry in entry_points(group=ENTRY_POINT_GROUP)})


def plugin_files() -> dict[Path, bytes]:
    """Return the source of each file that `OSW_PLUGINS` names. Raises TaskError if one cannot be read."""
    sources = {}
    for named in map(Path, filter(None, os.environ.get("OSW_PLUGINS", "").split(os.pathsep))):
        for path in sorted(named.glob("*.py")) if named.is_dir() else [named]:
            try:
                sources[path] = path.read_bytes()
            except OSError as error:
                raise _broken(path, error) from None
    return sources


def _execute(name: str, path: Path, source: bytes) -> None:
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        raise _broken(path, error) from error


def _broken(plugin: object, error: Exception) -> TaskError:
    return TaskError(
        f"The plugin {plugin} does not load ({type(error).__name__}: {error}); correct or remove it."
    )

"""The script that calls OSWorld's metrics. It runs beside OSWorld's package, and imports nothing of osw.

`inside.py PACKAGES MEMORY` serves jobs until its input ends. A job is a line of JSON and then the bytes of
its files; the reply is a line of JSON. `inside.py PACKAGES` only imports every metric.
"""

import ast
import importlib
import json
import logging
import os
import shutil
import sys
import time
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

METRICS = "desktop_env.evaluators.metrics"
FILES = "/tmp/files"


class Unavailable(BaseException):
    """The metric cannot run here. This is not an Exception, since the metrics turn those into a 0."""


class NoOcr(types.ModuleType):
    """Stands in for EasyOCR, which needs torch and downloads its models."""

    def Reader(self, *arguments: object) -> None:
        raise Unavailable("it needs EasyOCR, which osw does not install")


def find_metrics(packages: Path) -> dict[str, str]:
    """Return the module of each metric, and make those importable one at a time, which is much quicker."""
    folder = packages.joinpath(*METRICS.split("."))
    sys.path.append(str(packages))
    sys.modules["easyocr"] = NoOcr("easyocr")
    sys.modules[METRICS] = types.ModuleType(METRICS)
    sys.modules[METRICS].__path__ = [str(folder)]
    statements = ast.parse((folder / "__init__.py").read_bytes()).body
    imports = [each for each in statements if isinstance(each, ast.ImportFrom)]
    return {alias.name: f"{METRICS}.{each.module}" for each in imports for alias in each.names}


def load(func: str, modules: dict[str, str]) -> Callable[..., Any]:
    if func not in modules:
        raise Unavailable("this release of OSWorld has no such metric")
    try:
        metric: Callable[..., Any] = getattr(importlib.import_module(modules[func]), func)
    except Exception as error:
        raise Unavailable(f"it cannot be imported ({error!r})") from None
    return metric


def receive_files(sizes: dict[str, int], jobs: BinaryIO) -> None:
    os.chdir("/tmp")
    shutil.rmtree(FILES, ignore_errors=True)
    for name, size in sizes.items():
        path = Path(FILES, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(jobs.read(size))


def call(job: dict[str, Any], modules: dict[str, str]) -> dict[str, Any]:
    try:
        metric = load(job["func"], modules)
        start = time.perf_counter()
        score = float(metric(*job["sides"], **job["options"]))
        return {"score": score, "ms": (time.perf_counter() - start) * 1000}
    except Unavailable as error:
        return {"reason": str(error)}
    except MemoryError:
        return {"reason": "it ran out of memory"}
    except Exception as error:
        return {"raised": True, "reason": f"it raised {error!r}"[:500]}


def serve(modules: dict[str, str], memory_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
    # The metrics, and the code that they run, print and may read: neither must touch our two pipes.
    jobs, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, 0)
    os.dup2(nothing, 1)
    logging.disable()
    while line := jobs.readline():
        job = json.loads(line)
        receive_files(job["files"], jobs)
        print(json.dumps(call(job, modules)), file=replies, flush=True)


if __name__ == "__main__":
    found = find_metrics(Path(sys.argv[1]))
    if len(sys.argv) > 2:
        serve(found, int(sys.argv[2]))
    else:
        for module in set(found.values()):
            importlib.import_module(module)

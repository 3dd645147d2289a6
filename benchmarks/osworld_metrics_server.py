"""Runs in OSWorld's environment: for each line [func, sides, options], it prints the score and the time."""

import importlib
import io
import json
import logging
import sys
import time
import types
import warnings
from contextlib import redirect_stdout
from pathlib import Path


def load(modules):
    """Import single modules, without the package's __init__, which imports them all and torch too."""
    root = Path(importlib.import_module("desktop_env").__path__[0])
    package = sys.modules["desktop_env.evaluators.metrics"] = types.ModuleType("metrics")
    package.__path__ = [str(root / "evaluators" / "metrics")]
    sys.modules["easyocr"] = types.ModuleType("easyocr")
    loaded = [importlib.import_module(f"desktop_env.evaluators.metrics.{name}") for name in modules]
    return {name: value for module in loaded for name, value in vars(module).items()}


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    metrics = load(sys.argv[1:])
    print("ready", flush=True)
    for line in sys.stdin:
        func, sides, options = json.loads(line)
        score, error, start = None, "", time.perf_counter()
        try:
            with redirect_stdout(io.StringIO()):
                score = float(metrics[func](*sides, **options))
        except Exception as raised:
            error = repr(raised)
        ms = (time.perf_counter() - start) * 1000
        print(json.dumps({"score": score, "error": error, "ms": ms}), flush=True)

"""The metric that runs code which the agent wrote. That happens only in the desktop."""

import ast
import math
import secrets
from pathlib import Path

from osw_evaluator import Context, Score, UnreadableError, failed, metric, needs, program
from osw_evaluator.desktop.commands import last_error
from osw_evaluator.formats.text import read_text
from osw_evaluator.metrics.file_lists import Files, listed
from osw_evaluator.metrics.rules import brief

SUITE_SECONDS = 60

# Prints the verdict after a mark that the code under test cannot print by chance.
_RUNNER = """
import importlib, os, sys
mark, function = sys.stdin.read().split()
outcome = getattr(importlib.import_module("osw_suite"), function)()
value = outcome if isinstance(outcome, (int, float)) else bool(outcome)
print(mark, float(value), mark, file=sys.__stdout__, flush=True)
os._exit(0)
"""


@metric
@needs(program("python", "python3"))
def check_python_file_by_test_suite(
    context: Context, result: Files, expected: Path, *, test_function_name: str = "test"
) -> Score:
    """What `test()` of the module `expected` returns, run in the desktop beside the agent's files."""
    suite = read_text(expected)
    try:
        ast.parse(suite)
    except (SyntaxError, ValueError) as error:
        raise UnreadableError(expected, f"is not Python ({error})") from None
    if test_function_name not in suite or not test_function_name.isidentifier():
        raise UnreadableError(expected, f"has no function {test_function_name}")
    if not (first := next(filter(None, listed(result)), None)):
        return failed("there are no files to test")
    guest, mark = context.guest, secrets.token_hex(8)
    folder = f"/tmp/osw-suite-{mark}"
    for file in filter(Path.is_file, first.parent.iterdir()):
        guest.upload(file, f"{folder}/{file.name}")
    guest.write(f"{folder}/osw_suite.py", suite)
    run = guest.run(
        ["sh", "-c", 'exec "$(command -v python || command -v python3)" -c "$0"', _RUNNER],
        stdin=f"{mark} {test_function_name}".encode(),
        cwd=folder,
        env={"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"},
        timeout=SUITE_SECONDS,
    )
    guest.run(["rm", "-rf", folder])
    if run.timed_out:
        return failed(f"the code under test did not end within {SUITE_SECONDS} s")
    try:
        value = float(run.text.split(f"{mark} ")[-1].removesuffix(f" {mark}\n") if mark in run.text else "")
    except ValueError:
        return failed(f"the tests ended with {brief(last_error(run) or f'exit code {run.code}')}")
    return Score(0.0 if math.isnan(value) else min(1.0, max(0.0, value)), f"the tests gave {value:g}")

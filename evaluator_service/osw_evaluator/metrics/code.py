"""The metric that runs code which the agent wrote. That happens only in the desktop."""

import ast
import math
import re
import secrets
from pathlib import Path

from osw_evaluator import Context, Score, UnreadableError, failed, metric, needs, program
from osw_evaluator.desktop.commands import last_error
from osw_evaluator.formats.text import read_text
from osw_evaluator.metrics.file_lists import Files, listed
from osw_evaluator.metrics.rules import brief

SUITE_SECONDS = 60
SEEDS = 20

# Prints the verdict after a mark that the code under test cannot print by chance.
_RUNNER = """
import importlib, os, sys
folder = sys.path.pop(0)
import random
sys.path.insert(0, folder)
mark, function, seed = sys.stdin.read().split()
random.seed(int(seed))
unused = random.getstate()
try:
    outcome = getattr(importlib.import_module("osw_suite"), function)()
finally:
    if random.getstate() != unused:
        print(f"{mark}-random", file=sys.__stdout__, flush=True)
value = outcome if isinstance(outcome, (int, float)) else bool(outcome)
print(mark, float(value), mark, file=sys.__stdout__, flush=True)
os._exit(0)
"""


@metric
@needs(program("python", "python3"))
def check_python_file_by_test_suite(
    context: Context, result: Files, expected: Path, *, test_function_name: str = "test"
) -> Score:
    """What `test()` of the module `expected` returns, run in the desktop beside the agent's files.

    If the code draws from `random`, the score is the lowest of runs with 20 fixed seeds.
    """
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
    scores: list[Score] = []
    for seed in range(SEEDS):
        score, is_random = _run_suite(context, folder, f"{mark} {test_function_name} {seed}", mark)
        scores.append(score)
        if not is_random or score.value == 0:
            break
    guest.run(["rm", "-rf", folder])
    return min(scores, key=lambda each: each.value)


def _run_suite(context: Context, folder: str, request: str, mark: str) -> tuple[Score, bool]:
    """Return the score of one run, and whether chance may have had a part in it."""
    run = context.guest.run(
        ["sh", "-c", 'exec "$(command -v python || command -v python3)" -c "$0"', _RUNNER],
        stdin=request.encode(),
        cwd=folder,
        env={"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"},
        timeout=SUITE_SECONDS,
    )
    if run.timed_out:
        return failed(f"the code under test did not end within {SUITE_SECONDS} s"), False
    is_random = f"{mark}-random" in run.text
    found = re.search(rf"{mark} (\S+) {mark}\n", run.text)
    try:
        value = float(found[1] if found else "")
    except ValueError:
        return failed(f"the tests ended with {brief(last_error(run) or f'exit code {run.code}')}"), is_random
    score = 0.0 if math.isnan(value) else min(1.0, max(0.0, value))
    return Score(score, f"the tests gave {value:g}"), is_random

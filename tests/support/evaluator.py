"""An evaluator service of a test's own, and the recorded metric cases."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from osw.rpc.channel import Channel

CASES = Path(__file__).parents[1] / "evaluator" / "cases"


def evaluator_command(folder, listen="127.0.0.1:0"):
    options = ["--listen", listen, "--token-file", folder / "token", "--state-dir", folder / "state"]
    return [sys.executable, "-m", "osw_evaluator", *map(str, options), "--exit-with-stdin"]


@contextmanager
def own_evaluator(folder, **env):
    """The real service, with a `channel` straight to it, which is all that a client needs for it."""
    with subprocess.Popen(
        evaluator_command(folder), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={**os.environ, **env}
    ) as process:
        word, address = process.stdout.readline().decode().split()
        assert word == "READY"
        with Channel(address, (folder / "token").read_text()) as channel:
            yield SimpleNamespace(channel=channel, process=process, address=address)


def load_case(folder):
    """A case's JSON, and its one or two sides as `osw.score` takes them."""
    case = json.loads((folder / "case.json").read_bytes())

    def side(entry):
        if "file" in entry:
            return folder / entry["file"]
        return [name and folder / name for name in entry["files"]] if "files" in entry else entry["value"]

    return case, [side(case[key]) for key in ("result", "expected") if case.get(key)]

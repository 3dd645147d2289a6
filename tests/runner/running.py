"""Starting runs, and reading what they print."""

import subprocess

from tests.support import ROOT
from tests.support.tasks import write_tasks
from tests.support.waiting import eventually

MOODY = ("--agent", "tests.runner.agents:Moody")


def outcomes(run):
    return {each["task_id"]: (each["status"], each["score"]) for each in run["episodes"]}


def waiting_run(ctl, tmp_path, *names, workers=1, **changes):
    command = [
        "run",
        write_tasks(tmp_path / "tasks", *names, **changes),
        *MOODY,
        "--agent-arg",
        f"gate={tmp_path}",
    ]
    command += ["--workers", workers, "--out", tmp_path / "out", "--json"]
    ctl("env")  # So that the services are not the runner's children.
    runner = ctl.start(*command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    eventually((tmp_path / "asked").exists, 120)
    return runner

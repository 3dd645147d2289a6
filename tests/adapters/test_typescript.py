"""The TypeScript agent, built from the protos alone."""

import json
import shutil
from functools import partial

import pytest

from osw.tasks.discovery import EXAMPLES
from tests.support import ROOT, processes


@pytest.mark.network
def test_it_solves_a_task_and_follows_the_stream(ctl, tmp_path):
    project = tmp_path / "examples" / "typescript"
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    shutil.copytree(ROOT / "examples/typescript", project, ignore=shutil.ignore_patterns("node_modules"))

    run = partial(processes.run, cwd=project, env=ctl.env | ctl.json("env"))

    run("npm", "install", "--no-audit", "--no-fund")
    run("npm", "run", "build")
    result = json.loads(run("node", "dist/agent.js", EXAMPLES / "os" / "archive-logs.json"))
    assert (result["outcome"], result["score"]) == ("OUTCOME_SCORED", 1)
    assert result["frames"] > 1

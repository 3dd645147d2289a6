"""The TypeScript agent, built from the protos alone."""

import json
import shutil
import subprocess
from pathlib import Path

from osw.task_files import EXAMPLES

ROOT = Path(__file__).parents[2]


def test_it_solves_a_task_and_follows_the_stream(ctl, tmp_path):
    project = tmp_path / "examples" / "typescript"
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    shutil.copytree(ROOT / "examples/typescript", project, ignore=shutil.ignore_patterns("node_modules"))

    def run(*command):
        done = subprocess.run(
            command, cwd=project, env=ctl.env | ctl.json("env"), capture_output=True, text=True
        )
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout

    run("npm", "install", "--no-audit", "--no-fund")
    run("npm", "run", "build")
    result = json.loads(run("node", "dist/agent.js", EXAMPLES / "os" / "archive-logs.json"))
    assert (result["outcome"], result["score"]) == ("OUTCOME_SCORED", 1)
    assert result["frames"] > 1

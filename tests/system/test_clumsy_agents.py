"""Whatever an agent does to its desktop, it has one try and gets the score that its work deserves."""

import json
import random

import pytest

from osw import load_tasks
from osw.compat.actions import translate
from tests.support import ROOT
from tests.support.mishaps import MISHAPS, TYPE_DONE, TYPE_WRONG, WRITE_SCRIPT, editor_task, script_task
from tests.support.tasks import save


def tasks_by_kind(folder):
    """Each kind of task, with the actions that do it and those that do not."""
    (calc,) = [task for task in load_tasks("@examples") if task.id == "order-totals"]
    for name in ("orders.xlsx", "orders-gold.xlsx"):
        (folder / name).write_bytes(calc.path.with_name(name).read_bytes())
    lines = calc.path.with_suffix(".solution").read_text().splitlines()
    return {
        "editor": (editor_task(), [TYPE_DONE], [TYPE_WRONG]),
        "script": (script_task(), [WRITE_SCRIPT], ["pass"]),
        "calc": (calc.config, [line for line in lines if translate(line).actions], [TYPE_WRONG]),
    }


@pytest.mark.sweep
@pytest.mark.timeout(7200)
def test_no_clumsy_agent_gets_a_second_try_a_missing_score_or_undeserved_credit(own_ctl, tmp_path):
    assert len(MISHAPS) >= 40
    folder, out, dice = tmp_path / "tasks" / "clumsy", tmp_path / "out", random.Random(11)
    folder.mkdir(parents=True)
    kinds = tasks_by_kind(folder)
    for name, mishap in MISHAPS.items():
        kind = "script" if "script" in name else dice.choice(["editor", "editor", "calc", "script"])
        config, right, wrong = kinds["editor" if mishap.cause else kind]
        for version, work in (("did", right), ("failed", wrong)):
            task = {**config, "id": f"{name}.{version}", "instruction": json.dumps([*work, mishap.source])}
            save(folder / f"{task['id']}.json", task)
    command = ["run", folder.parent, "--agent", "tests.system.clumsy_agent:Clumsy", "--workers", 4]
    episodes = own_ctl.json(*command, "--observe", "screenshot", "--out", out, cwd=ROOT)["episodes"]

    assert len(episodes) == 2 * len(MISHAPS)
    wrong = []
    for episode in episodes:
        name, version = episode["task_id"].split(".")
        mishap, score = MISHAPS[name], episode["score"]
        print(f"{episode['task_id']}: {score}, {episode['reason']}")
        allowed = [0] if version == "failed" else [1] if mishap.harmless else [0, 1]
        explained = score == 1 or mishap.cause in episode["reason"]
        if episode["attempt"] != 1 or score not in allowed or not explained:
            wrong.append((episode["task_id"], episode["attempt"], episode["status"], episode["reason"]))
    assert not wrong

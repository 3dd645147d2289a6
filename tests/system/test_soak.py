"""Many episodes on four desktops, while their parts are killed at seeded moments."""

import json
import random
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
import pytest

from osw._core.atomic import PARTIAL_SUFFIX
from tests.support import ROOT
from tests.support.processes import descendants, family, living
from tests.support.tasks import EDITOR, write_tasks
from tests.support.waiting import eventually

IN_GUESTS = ["osw_guest", "Xvfb", "gedit"]
SERVICES = ["osw_evaluator", "host"]


def current_host(home):
    host = psutil.Process(json.loads((home / "run" / "host.json").read_text())["pid"])
    if Path(host.cwd()) != home:
        raise psutil.NoSuchProcess(host.pid)  # Its id has gone to another process.
    return host


def footprint(host):
    """Megabytes and descriptors of the two services."""
    services = [host, *(child for child in host.children() if "osw_evaluator" in child.cmdline())]
    return sum(each.memory_info().rss for each in services) / 2**20, sum(each.num_fds() for each in services)


@pytest.mark.parametrize(
    ("episodes", "between_kills"),
    [(24, 2), pytest.param(1000, 8, marks=[pytest.mark.sweep, pytest.mark.timeout(7200)])],
)
def test_no_score_is_wrong_and_nothing_is_lost_or_left(own_ctl, tmp_path, episodes, between_kills):
    tasks, out, dice = tmp_path / "tasks", tmp_path / "out", random.Random(7)
    for n in range(episodes):
        kind = ("editor", "solved", "untouched", "solved")[n % 4]
        write_tasks(
            tasks, f"{kind}-{n}", domain=f"d{n // 4:03}", **({"config": EDITOR} if kind == "editor" else {})
        )
    command = ["run", tasks, "--agent", "tests.system.soak_agent:Persistent", "--observe", "screenshot"]
    command += ["--workers", 4, "--retries", 10, "--out", out]
    kills, seen, footprints = Counter(), set(), []
    with (
        (tmp_path / "log").open("w") as log,
        own_ctl.start(*command, cwd=ROOT, stdout=log, stderr=log) as runner,
    ):
        while runner.poll() is None:
            time.sleep(dice.uniform(0.05, 0.5))
            done = len(list(out.glob("d*/*")))
            if done < (kills.total() + 1) * between_kills:
                continue
            with suppress(psutil.Error):
                host = current_host(own_ctl.home)
                seen = {*living(seen), *family(host)}
                # The services are spared in the second half, so that a leak has time to show.
                victim = min(
                    IN_GUESTS + SERVICES * (done < episodes / 2), key=lambda v: (kills[v], dice.random())
                )
                if found := [host] if victim == "host" else descendants(host, victim):
                    if done > episodes * 0.6:
                        footprints.append(footprint(host))
                    dice.choice(found).kill()
                    kills[victim] += 1
    assert runner.returncode == 0, (tmp_path / "log").read_text()

    records = [json.loads(path.read_text()) for path in out.glob("d*/*/episode.json")]
    assert len({record["task_id"] for record in records}) == len(records) == episodes
    for record in records:
        assert record["score"] == (not record["task_id"].startswith("untouched")), record
    attempts = [json.loads(path.read_text()) for path in (out / "_osw").rglob("episode.json")]
    assert {attempt["status"] for attempt in attempts} <= {"infra_error"}
    outcomes = Counter((record["task_id"].partition("-")[0], record["score"]) for record in records)
    print(f"{kills}; {len(attempts)} retries; {outcomes}; MB and descriptors {footprints[::4]}")
    assert kills.total() >= 3

    if episodes > 100:
        assert len(footprints) > 20
        for column, slack in ((0, 20), (1, 25)):
            early, late = (
                median(each[column] for each in part) for part in (footprints[:10], footprints[-10:])
            )
            assert late < early + slack
    eventually(lambda: not own_ctl.json("status")["desktops"])
    seen |= set(family(current_host(own_ctl.home)))
    own_ctl("down")
    eventually(lambda: not living(seen), 20)
    assert not [path for folder in (out, own_ctl.home) for path in folder.rglob(f"*{PARTIAL_SUFFIX}")]

"""Play episodes that won on OSWorld's own machine, click for click, and count how many win here.

The more of them win, the more alike the two desktops are. docs/desktop.md describes the method.
"""

import argparse
import ast
import json
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.harness import Setting, ctl, services
from osw._core.terminal import printable
from osw.cli.common import table
from osw.local import pools
from osw.records.episode import EpisodeRecord
from osw.records.run_folder import RunFolder
from tests.support.ctl import OSW_CTL

SIGNALS = ("WAIT", "DONE", "FAIL")


@dataclass(frozen=True)
class Recording:
    """What an agent did in one episode."""

    name: str
    """The task's id and a number, since a task may have several recordings."""
    domain: str
    task_id: str
    actions: list[str]


@dataclass(frozen=True)
class Outcome:
    """The result of each time that a recording was played."""

    recording: Recording
    records: list[EpisodeRecord]

    @property
    def won(self) -> bool:
        """Whether it scored 1 every time."""
        return all(record.score == 1 for record in self.records)

    @property
    def varies(self) -> bool:
        """Whether its repeats have different scores."""
        return len({record.score for record in self.records}) > 1


def read_recordings(real: Path, domains: Sequence[str] = (), prefixes: Sequence[str] = ()) -> list[Recording]:
    """Return the recordings in `real`: all, or those in the given domains whose names have a given prefix."""
    seen: Counter[str] = Counter()
    recordings = []
    for line in (real / "replays.jsonl").read_bytes().splitlines():
        entry = json.loads(line)
        domain, task_id = entry["domain"], entry["task_id"]
        seen[task_id] += 1
        name = f"{task_id}.{seen[task_id]}"
        if (not domains or domain in domains) and (not prefixes or name.startswith(tuple(prefixes))):
            recordings.append(Recording(name, domain, task_id, entry["actions"]))
    return recordings


def _solution_line(action: str) -> str:
    """Return an action as one line of source, with the imports that its agent relied on."""
    if action in SIGNALS:
        return action
    return "; ".join(["import pyautogui, pyperclip, time", *map(ast.unparse, ast.parse(action).body)])


def _write_task(recording: Recording, tasks: Path, folder: Path) -> None:
    """Write a copy of the recording's task, which has the recording as its solution."""
    original = tasks / "osworld" / "examples" / recording.domain / f"{recording.task_id}.json"
    copy = folder / recording.domain / f"{recording.name}.json"
    copy.parent.mkdir(exist_ok=True)
    copy.write_text(json.dumps({**json.loads(original.read_bytes()), "id": recording.name}))
    copy.with_suffix(".solution").write_text("\n".join(map(_solution_line, recording.actions)), "utf-8")


def play(
    recordings: Sequence[Recording],
    real: Path,
    tasks: Path,
    session: str,
    *,
    workers: int = 1,
    repeat: int = 1,
    out: Path | None = None,
) -> list[Outcome]:
    """Play the recordings on services of their own, and return the outcomes. `out` keeps the screenshots.

    Raises CalledProcessError if `osw-ctl` fails.
    """
    with tempfile.TemporaryDirectory(prefix="osw-replays-") as temporary, services(Setting(session=session)):
        copies, out = Path(temporary, "tasks"), out or Path(temporary, "run")
        copies.mkdir()
        for recording in recordings:
            _write_task(recording, tasks, copies)
        ctl("task", "fetch", copies, "--from", real)
        options = ["--agent=solution", f"--workers={workers}", f"--repeat={repeat}", f"--out={out}"]
        subprocess.run([OSW_CTL, "run", copies, *options], check=True, stdout=subprocess.DEVNULL)
        records = defaultdict(list)
        for key, record in RunFolder(out).episodes():
            if record:
                records[key.task_id].append(record)
    return [Outcome(recording, records[recording.name]) for recording in recordings]


def summary(outcomes: Sequence[Outcome]) -> str:
    """Return the wins by domain, each loss with its reason, and the recordings whose repeats differ."""
    played = Counter(each.recording.domain for each in outcomes)
    won = Counter(each.recording.domain for each in outcomes if each.won)
    rows = [(domain, str(won[domain]), str(count)) for domain, count in sorted(played.items())]
    lines = [table(("domain", "won", "played"), [*rows, ("all", str(won.total()), str(played.total()))])]
    for outcome in outcomes:
        name = f"{outcome.recording.domain}/{outcome.recording.name}"
        if loss := next((record for record in outcome.records if record.score != 1), None):
            lines.append(printable(f"Lost {name} ({loss.status}): {loss.reason:.300}"))
        if outcome.varies:
            lines.append(f"The repeats of {name} differ: {[record.score for record in outcome.records]}")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.replays", description=__doc__)
    parser.add_argument("--real", type=Path, required=True, help="the folder with replays.jsonl and files/")
    parser.add_argument("--tasks", type=Path, required=True, help="the folder with osworld/examples/")
    parser.add_argument("--session", choices=pools.SESSIONS, default="ubuntu")
    parser.add_argument("--domain", nargs="+", action="extend", default=[], help="play only these domains")
    parser.add_argument("--id", nargs="+", action="extend", default=[], help="play only ids that begin so")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--repeat", type=int, default=1)
    parser.add_argument("--out", type=Path, help="keep the run, with its screenshots, in this folder")
    given = parser.parse_args()
    if not (recordings := read_recordings(given.real, given.domain, given.id)):
        parser.error("No recording has such a domain and id.")
    options = {"workers": given.workers, "repeat": given.repeat, "out": given.out}
    print(summary(play(recordings, given.real, given.tasks, given.session, **options)))


if __name__ == "__main__":
    main()

"""Checking task files: as they are written, and on a desktop."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from osw._core.terminal import score_text
from osw.agents.builtin import solution_actions
from osw.client.connection import Client, Lease
from osw.compat.step import take_step
from osw.errors import InvalidArgumentError, LimitError, NotFoundError, UnavailableError
from osw.tasks.task import Task, add_unique, load_task
from osw.v1.task_service_pb2 import Finding
from osw.verdict import Verdict


@dataclass
class TaskReport:
    """`problems` say why the status is not `ok`; each starts with its JSON path, if it has one."""

    file: Path
    task_id: str
    task: Task | None = None
    status: Literal["ok", "invalid", "unsupported"] = "ok"
    problems: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    live: dict[str, Verdict] = field(default_factory=dict)

    def invalid(self, problem: str) -> None:
        self.status = "invalid"
        self.problems.append(problem)

    def as_dict(self) -> dict[str, Any]:
        live = {
            agent: {"status": v.status, "score": v.score, "reason": v.reason}
            for agent, v in self.live.items()
        }
        lists = {key: getattr(self, key) for key in ("problems", "ignored", "needs", "notes")}
        return {"task_id": self.task_id, "status": self.status, "file": str(self.file), **lists, "live": live}


def check_files(client: Client, files: Iterable[Path], assets: Path | None) -> list[TaskReport]:
    """Return a report for each file, even for one that cannot be read."""
    reports = []
    known: dict[str, Task] = {}
    for file in files:
        report = TaskReport(file, file.stem)
        reports.append(report)
        try:
            report.task = task = load_task(file, assets)
            report.task_id = task.id
            _check(client, task, report)
            add_unique(known, task)
        except (InvalidArgumentError, LimitError, NotFoundError) as error:
            report.invalid(str(error))
    return reports


def check_live(desktop: Lease, report: TaskReport, snapshot: str, solutions: Path | None) -> None:
    """Show that doing nothing scores 0, and that the solution, if there is one, scores 1."""
    task = report.task
    assert task
    verdict = _play(desktop, report, "noop", task, snapshot, ["DONE"])
    if verdict.score:
        report.invalid(
            f"it scores {_score(verdict.score)} with no action; make the check fail on the untouched desktop"
        )
    if verdict.score is None:
        return
    if (steps := solution_actions(task, solutions)) is None:
        report.notes.append(f"there is no {report.file.stem}.solution, so nothing shows that it can score 1")
        return
    verdict = _play(desktop, report, "solution", task, snapshot, steps)
    if verdict.score is not None and verdict.score < 1:
        report.invalid(f"its solution scores {_score(verdict.score)}: {verdict.reason}")


def _check(client: Client, task: Task, report: TaskReport) -> None:
    reply = task.check(client)
    report.ignored, report.needs = [*map(_finding_text, reply.ignored)], list(reply.needs)
    for problem in reply.problems:
        report.invalid(_finding_text(problem))
    for place in reply.local_paths:
        try:
            if not task.entries(place.text):
                raise NotFoundError(f"there is no {place.text} beside the task or under {task.assets}")
        except (InvalidArgumentError, NotFoundError) as error:
            report.invalid(f"{place.json_path}: {error}")
    if reply.unsupported and report.status == "ok":
        report.status, report.problems = "unsupported", [f"it needs {need}" for need in reply.unsupported]


def _play(
    desktop: Lease, report: TaskReport, agent: str, task: Task, snapshot: str, steps: Sequence[str]
) -> Verdict:
    episode, gave_up = desktop.start(task, snapshot=snapshot), False
    for source in steps if episode.verdict is None else ():
        step = take_step(episode, source)
        if error := step.reply.result.error:
            report.notes.append(f"the solution's step `{source}` failed: {error}")
        if step.done:
            gave_up = step.signal == "FAIL"
            break
    verdict = report.live[agent] = episode.verdict or episode.finish(gave_up=gave_up)
    report.notes += [note for note in verdict.notes if note not in report.notes]
    if verdict.status == "infra_error":
        raise UnavailableError(f"Could not try {task.id}: {verdict.reason}")
    if verdict.status == "unsupported":
        report.status, report.problems = "unsupported", [verdict.reason]
    elif verdict.score is None:
        report.invalid(verdict.reason)
    return verdict


def _score(score: float) -> str:
    return score_text(score).removesuffix(".00")


def _finding_text(finding: Finding) -> str:
    return f"{finding.json_path}: {finding.text}" if finding.json_path else finding.text

"""`osw-ctl task`: checking, fetching and starting task files."""

import json
from collections import Counter
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from osw._core.terminal import printable, progress, score_text
from osw.cli.common import Assets, Json, QemuImage, Tasks, Timeout, Vmx, emit, group, pool_config
from osw.client.connection import connect
from osw.errors import AlreadyExistsError, InvalidArgumentError
from osw.runner.task_check import TaskReport, check_files, check_live
from osw.scope import time_limit
from osw.tasks.data_set import LocalCopy
from osw.tasks.discovery import find_task_files
from osw.tasks.fetch import copy_tasks, fetch_tasks
from osw.tasks.task import load_task, load_tasks
from osw.v1.task_service_pb2 import GetVocabularyRequest, GetVocabularyResponse
from osw.v1.task_service_pb2_grpc import TaskServiceStub

task = group("Check, fetch and start task files.")


@task.command()
def check(
    paths: Tasks,
    assets: Assets = None,
    live: Annotated[
        bool, typer.Option("--live", help="Also show that doing nothing scores 0, and a stored solution 1.")
    ] = False,
    solutions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the solutions are, if not beside the tasks.")
    ] = None,
    snapshot: Annotated[str, typer.Option(metavar="NAME", help="The snapshot that --live starts from.")] = "",
    vmx: Vmx = None,
    image: QemuImage = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Validate tasks, with no desktop unless --live is given. Exits with 1 if any is invalid."""
    found = find_task_files(paths)
    with connect() as client, time_limit(timeout):
        reports = check_files(client, found, assets)
        if live and (sound := [report for report in reports if report.status == "ok"]):
            pool = client.pool(pool_config(vmx, image))
            client.prepare(pool=pool, progress=progress)
            with client.lease(pool=pool) as desktop:
                for report in sound:
                    progress(printable(f"Trying {report.task_id}"))
                    check_live(desktop, report, snapshot, solutions)
    counts = Counter(report.status for report in reports)
    summary = {status: counts[status] for status in ("ok", "invalid", "unsupported")}
    lines = [printable(line) for report in reports for line in _lines(report)]
    lines.append(", ".join(f"{count} {status}" for status, count in summary.items()))
    emit(as_json, {"tasks": [report.as_dict() for report in reports], "summary": summary}, "\n".join(lines))
    if counts["invalid"]:
        raise typer.Exit(1)


@task.command()
def fetch(
    paths: Tasks,
    source: Annotated[
        Path | None,
        typer.Option("--from", metavar="DIR", help="Use this copy of OSWorld's data set, and no network."),
    ] = None,
    refresh: Annotated[bool, typer.Option("--refresh", help="Fetch again what is cached.")] = False,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Download the tasks' files into the evaluator's cache, so that they run offline."""
    tasks = load_tasks(paths)
    copy = LocalCopy(source.expanduser()) if source else None
    with connect() as client, time_limit(timeout):
        if copy:
            results = copy_tasks(client, tasks, copy, refresh)
        else:
            results = fetch_tasks(client, tasks, refresh, lambda line: progress(printable(line)))
    counts = Counter(result["status"] for result in results)
    statuses = ("copied", "cached", "missing", "failed") if copy else ("downloaded", "cached", "failed")
    summary = {status: counts[status] for status in statuses}
    lines = [printable(result["error"]) for result in results if result["error"]]
    lines.append(", ".join(f"{count} {status}" for status, count in summary.items()))
    emit(as_json, {"files": results, "summary": summary}, "\n".join(lines))
    if counts["failed"] or counts["missing"]:
        raise typer.Exit(1)


@task.command()
def new(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The task file to make; its stem is the id.")],
    as_json: Json = False,
) -> None:
    """Start a task: a small one that works, with its solution, to edit into yours."""
    if path.is_dir():
        raise InvalidArgumentError(
            f"{path} is a folder; name the task's file, such as {path / 'my-task.json'}."
        )
    if path.suffix.lower() != ".json":
        path = path.with_name(f"{path.name}.json")
    solution = path.with_suffix(".solution")
    if taken := next((each for each in (path, solution) if each.exists()), None):
        raise AlreadyExistsError(f"{taken} is there already; choose another name.")
    template = files("osw.cli") / "templates"
    config = load_task({"id": path.stem, **json.loads((template / "task.json").read_bytes())}).config
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config, indent=2) + "\n")
    solution.write_bytes((template / "task.solution").read_bytes())
    text = f"Wrote {path} and {solution}. Try them with `osw-ctl task check --live {path}`."
    emit(as_json, {"task_id": path.stem, "path": str(path), "solution": str(solution)}, text)


@task.command()
def schema(as_json: Json = False) -> None:
    """Print the JSON Schema of task files, for editors."""
    print(_vocabulary().json_schema)


@task.command()
def reference(as_json: Json = False) -> None:
    """Print every step, getter and metric, with its keys."""
    text = _vocabulary().reference
    emit(as_json, {"reference": text}, text.rstrip())


def _vocabulary() -> GetVocabularyResponse:
    with connect() as client:
        return client.channel.stub(TaskServiceStub).GetVocabulary(GetVocabularyRequest())


def _lines(report: TaskReport) -> list[str]:
    lines = [f"{report.file}: {report.status}: {problem}" for problem in report.problems]
    lines += [f"{report.file}: ignored: {each}" for each in report.ignored]
    for agent, verdict in report.live.items():
        outcome = verdict.status if verdict.score is None else score_text(verdict.score)
        lines.append(f"{report.file}: {agent}: {outcome} ({verdict.reason})")
    return lines + [f"{report.file}: note: {note}" for note in report.notes]

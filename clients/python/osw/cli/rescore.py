"""`osw-ctl rescore`: today's metrics on a finished run's evidence."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from osw.cli.common import Assets, Json, Timeout, emit, table
from osw.errors import InvalidArgumentError, LimitError, NotFoundError, PreconditionError
from osw.scope import time_limit
from osw.terminal import printable

if TYPE_CHECKING:
    from osw.client import Client
    from osw.tasks import Task


def rescore(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's --out folder.")],
    tasks: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Revised tasks, whose rules and gold files to use; may be repeated."
        ),
    ] = None,
    assets: Assets = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Score a finished run again, with no desktop, and show what changed. The run is left as it is."""
    from osw.client import connect
    from osw.evidence import FILE_NAME
    from osw.runner.results import PRIVATE
    from osw.tasks import load_tasks

    found = [path for path in folder.rglob(FILE_NAME) if PRIVATE not in path.relative_to(folder).parts]
    archives = [folder] if folder.is_file() else sorted(found)
    if not archives:
        raise NotFoundError(f"There is no {FILE_NAME} under {folder}; name the --out folder of a run.")
    revised = {task.id: task for task in load_tasks(tasks or (), assets)}
    with connect() as client, time_limit(timeout):
        episodes = [_episode(client, archive, revised) for archive in archives]

    changed = [episode for episode in episodes if episode["changed"]]
    rows = [
        (Path(each["evidence"]).parent.name, _outcome(each["before"]), _outcome(each), each["reason"])
        for each in changed
    ]
    errors = [episode["error"] for episode in episodes if episode["error"]]
    lines = [table(("TASK", "BEFORE", "NOW", "REASON"), rows)] if rows else []
    lines += [*map(printable, errors), f"{len(episodes) - len(errors)} scored again, {len(changed)} changed"]
    emit(as_json, {"episodes": episodes, "changed": len(changed)}, "\n".join(lines))
    if errors:
        raise typer.Exit(1)


def _episode(client: "Client", archive: Path, revised: Mapping[str, "Task"]) -> dict[str, Any]:
    from osw.evidence import read_evidence
    from osw.scoring import rescore as score_again

    episode = {"task_id": archive.parent.name, "evidence": str(archive), "changed": False, "error": ""}
    try:
        kept = read_evidence(archive)
        now = score_again(client, archive, revised.get(kept.task["id"]))
    except (InvalidArgumentError, LimitError, PreconditionError) as error:
        return {**episode, "status": None, "score": None, "reason": "", "before": None, "error": str(error)}
    before = kept.verdict
    same = now.status == before.status and math.isclose(now.score or 0, before.score or 0, abs_tol=1e-9)
    return {
        **episode,
        "task_id": kept.task["id"],
        "status": now.status,
        "score": now.score,
        "reason": now.reason,
        "before": {"status": before.status, "score": before.score, "reason": before.reason},
        "scored_by": kept.osw_version,
        "changed": not same,
    }


def _outcome(verdict: Mapping[str, Any]) -> str:
    return str(verdict["status"]) if verdict["score"] is None else f"{verdict['score']:.4g}"

"""`osw-ctl rescore`, which applies the current metrics to a finished run's evidence."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from osw._core.terminal import printable
from osw.cli.common import Assets, Json, Timeout, emit, table
from osw.cli.rescore_reference import add_reference, comparison, outcome_text
from osw.client.connection import Client, connect
from osw.client.scoring import rescore as score_again
from osw.errors import InvalidArgumentError, LimitError, NotFoundError, PreconditionError
from osw.evidence import FILE_NAME, read_evidence
from osw.records.episode import EpisodeKey, EpisodeRecord
from osw.records.run_folder import MANIFEST, PRIVATE, RECORD, RunFolder, read_record
from osw.scope import time_limit
from osw.tasks.task import Task, load_tasks
from osw.verdict import Verdict


def rescore(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's --out folder.")],
    tasks: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="PATH", help="Revised tasks, whose rules and gold files to use; may be repeated."
        ),
    ] = None,
    reference: Annotated[
        bool, typer.Option("--reference", help="Also score with OSWorld's own metrics, and compare.")
    ] = False,
    assets: Assets = None,
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    """Score a finished run again, with no desktop, and show what changed. The run is left as it is."""
    archives = [folder] if folder.is_file() else _finished(folder, FILE_NAME)
    if not archives:
        raise NotFoundError(f"There is no {FILE_NAME} under {folder}; name the --out folder of a run.")
    revised = {task.id: task for task in load_tasks(tasks or (), assets)}
    with connect() as client, time_limit(timeout):
        episodes = [_episode(client, archive, revised) for archive in archives]
        data = {"episodes": episodes, "changed": sum(episode["changed"] for episode in episodes)}
        lines = _changes(episodes)
        if reference:
            episodes += _without_evidence(folder, archives)
            data["reference"] = summary = add_reference(client, episodes, revised)
            lines += comparison(episodes, summary)
    emit(as_json, data, "\n".join(lines))
    if any(episode["error"] for episode in episodes):
        raise typer.Exit(1)


def _finished(folder: Path, name: str) -> list[Path]:
    """Return the files of this name in a run's finished episodes."""
    return sorted(path for path in folder.rglob(name) if PRIVATE not in path.relative_to(folder).parts)


def _changes(episodes: Sequence[Mapping[str, Any]]) -> list[str]:
    changed = [episode for episode in episodes if episode["changed"]]
    rows = [
        (each["name"], outcome_text(each["before"]), outcome_text(each), each["reason"]) for each in changed
    ]
    errors = [printable(episode["error"]) for episode in episodes if episode["error"]]
    lines = [table(("TASK", "BEFORE", "NOW", "REASON"), rows)] if rows else []
    return [*lines, *errors, f"{len(episodes) - len(errors)} scored again, {len(changed)} changed"]


def _outcome(result: Verdict | EpisodeRecord) -> dict[str, Any]:
    return {"status": result.status, "score": result.score, "reason": result.reason}


def _unscored(folder: Path) -> dict[str, Any]:
    """Return the entry of the episode in `folder`, before anything is known of it."""
    names = {"name": folder.name, "task_id": folder.name, "evidence": ""}
    outcome = {"status": None, "score": None, "reason": ""}
    return {**names, **outcome, "before": None, "changed": False, "error": ""}


def _without_evidence(folder: Path, archives: Sequence[Path]) -> Iterator[dict[str, Any]]:
    """Yield the episodes that have no evidence, with their recorded outcomes, so that totals include them."""
    places = {path.parent for path in _finished(folder, RECORD)}
    for run in (path.parent for path in _finished(folder, MANIFEST)):
        places.update(run / key.path for key in RunFolder(run).manifest().episodes())
    for place in sorted(places - {each.parent for each in archives}):
        if record := read_record(place, EpisodeKey(place.parent.name, place.name, 1)):
            outcome = _outcome(record)
            yield {**_unscored(place), "task_id": record.task_id, **outcome, "before": outcome}
        else:
            yield {**_unscored(place), "status": "unfinished", "reason": "the episode has not ended"}


def _episode(client: Client, archive: Path, revised: Mapping[str, Task]) -> dict[str, Any]:
    episode = {**_unscored(archive.parent), "evidence": str(archive)}
    try:
        kept = read_evidence(archive)
        now = score_again(client, archive, revised.get(kept.task["id"]))
    except (InvalidArgumentError, LimitError, PreconditionError) as error:
        return {**episode, "error": str(error)}
    before = kept.verdict
    same = now.status == before.status and math.isclose(now.score or 0, before.score or 0, abs_tol=1e-9)
    return {
        **episode,
        "task_id": kept.task["id"],
        **_outcome(now),
        "before": _outcome(before),
        "scored_by": kept.osw_version,
        "changed": not same,
    }

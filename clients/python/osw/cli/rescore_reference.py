"""`osw-ctl rescore --reference`: OSWorld's own score for each episode, and the comparison with ours."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from osw._core.terminal import progress, score_text
from osw.cli.common import table
from osw.client.connection import Client
from osw.client.reference_scores import ReferenceScore, reference_score, summarize
from osw.errors import InvalidArgumentError
from osw.scope import time_limit
from osw.tasks.task import Task

_AT_ONCE = 2


def add_reference(
    client: Client, episodes: Sequence[dict[str, Any]], revised: Mapping[str, Task]
) -> dict[str, Any]:
    """Give each episode its `reference`, and return the totals."""

    def score(episode: Mapping[str, Any]) -> ReferenceScore:
        if episode["error"] or not episode["evidence"]:
            reason = episode["error"] or f"no evidence was kept: {episode['reason']}"
            return ReferenceScore("unscorable", reason=reason)
        try:
            with scope.entered():
                return reference_score(client, Path(episode["evidence"]), revised.get(episode["task_id"]))
        except InvalidArgumentError as error:
            return ReferenceScore("unscorable", reason=str(error))

    progress("Scoring with OSWorld's own metrics. Their first use installs them, which takes 1 GB.")
    with ThreadPoolExecutor(_AT_ONCE) as threads, time_limit(None) as scope:
        try:
            scores = list(threads.map(score, episodes))
        finally:
            scope.cancel()  # After an error or Ctrl+C, the other episodes must not hold up the exit.
    for episode, theirs in zip(episodes, scores, strict=True):
        episode["reference"] = {**asdict(theirs), "differs": theirs.differs_from(episode["score"])}
    return summarize([(episode["score"], theirs) for episode, theirs in zip(episodes, scores, strict=True)])


def comparison(episodes: Sequence[Mapping[str, Any]], summary: Mapping[str, Any]) -> list[str]:
    """Return the lines that show each episode on which the two do not agree, and then both totals."""
    rows = []
    for ours in episodes:
        theirs = ours["reference"]
        if theirs["differs"] or ours["score"] is None or theirs["score"] is None:
            reason = theirs["reason"] or ours["reason"]
            rows.append((ours["name"], outcome_text(ours), outcome_text(theirs), reason))
    totals = [
        (name, f"{each['total']:.7g}", each["scored"], _percent(each["mean"]), _percent(each["mean_of_all"]))
        for name, each in (("osw", summary["osw"]), ("OSWorld", summary["osworld"]))
    ]
    lines = ["", table(("TASK", "OSW", "OSWORLD", "REASON"), rows)] if rows else []
    lines += ["", table(("METRICS", "TOTAL", "SCORED", "MEAN", f"OF ALL {summary['episodes']}"), totals)]
    counts = (
        "Scores that differ: {differ}. With no score from OSWorld: {raised} where its metric raised an "
        "error, {unscorable} that it cannot score from evidence. Checks that it cannot: {unscorable_checks}."
    )
    return [*lines, counts.format_map(summary)]


def outcome_text(verdict: Mapping[str, Any]) -> str:
    """Return the score, with enough digits to tell it from one close by, or else the status."""
    return str(verdict["status"] or "damaged") if verdict["score"] is None else f"{verdict['score']:.7g}"


def _percent(mean: float | None) -> str:
    return "-" if mean is None else score_text(mean, percent=True)

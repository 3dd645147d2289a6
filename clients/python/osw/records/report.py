"""A run's figures. An episode that failed or is missing counts as 0 in the overall score."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import get_args

from osw._core.terminal import printable, score_text
from osw.records.episode import EpisodeKey, EpisodeRecord
from osw.verdict import Status

OUTCOMES = (*get_args(Status), "missing", "damaged")
# What a reader of the score should know. Each has the words that follow its count, and its test.
CAVEATS: dict[str, tuple[str, Callable[[EpisodeRecord], bool]]] = {
    "played_again": ("played again", lambda record: record.attempt > 1),
    "second_turns": (
        "played again after the agent's turn had begun",
        lambda record: record.earlier_turns > 0,
    ),
    "every_action_refused": (
        "with every action refused or failed",
        lambda record: record.every_action_refused,
    ),
    "every_turn_empty": ("with every turn empty", lambda record: record.every_turn_empty),
    "setup_command_failed": ("with a setup command that failed", lambda record: record.failed_commands > 0),
}
_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Summary:
    tasks: int
    episodes: int
    score: float
    """The sum of the scores over all the episodes asked for."""
    interval: tuple[float, float]
    """Its 95% confidence interval."""
    mean_of_scored: float | None
    outcomes: dict[str, int]
    pass_at: dict[int, float]
    """By k: the chance that one of k tries at a task scores 1."""
    pass_all: dict[int, float]
    """By k: the chance that all of k tries do (pass^k)."""
    caveats: dict[str, int]
    """How many episodes each of CAVEATS applies to."""
    scorers: list[str]
    """What scored the episodes, where that was recorded."""


@dataclass(frozen=True)
class Report:
    overall: Summary
    domains: dict[str, Summary]
    damaged: list[str]
    """For each record that cannot be read, its path and the cause."""


def wilson_interval(mean: float, tasks: int) -> tuple[float, float]:
    """Return the 95% interval of a mean. The samples are tasks, since repeats of one are not independent.

    Partial scores vary less than passes and failures do, so with them the interval is somewhat too wide.
    """
    weight = _Z**2 / tasks
    half = math.sqrt(weight * mean * (1 - mean) + weight**2 / 4)
    low, high = ((mean + weight / 2 + side) / (1 + weight) for side in (-half, half))
    # Rounding would otherwise leave the ends a hair from 0 and 1.
    return max(0.0, low) if mean > 0 else 0.0, min(1.0, high) if mean < 1 else 1.0


def _summarize(tasks: Sequence[Sequence[EpisodeRecord | None]]) -> Summary:
    """Sum up tasks, each of which has the same number of episodes."""
    records = [record for task in tasks for record in task]
    scores = [record.score for record in records if record and record.score is not None]
    counts = Counter(record.status if record else "missing" for record in records)
    passes = [sum(bool(record and record.score == 1) for record in task) for task in tasks]
    score, n = math.fsum(scores) / len(records), len(tasks[0])
    tries = range(1, n + 1)
    return Summary(
        tasks=len(tasks),
        episodes=len(records),
        score=score,
        interval=wilson_interval(score, len(tasks)),
        mean_of_scored=fmean(scores) if scores else None,
        outcomes={outcome: counts[outcome] for outcome in OUTCOMES},
        pass_at={k: fmean(1 - math.comb(n - c, k) / math.comb(n, k) for c in passes) for k in tries},
        pass_all={k: fmean(math.comb(c, k) / math.comb(n, k) for c in passes) for k in tries},
        caveats={name: sum(map(applies, filter(None, records))) for name, (_, applies) in CAVEATS.items()},
        scorers=sorted({each.scorer for each in records if each and each.status == "scored"} - {""}),
    )


def make_report(episodes: Iterable[tuple[EpisodeKey, EpisodeRecord | None]]) -> Report:
    domains: dict[str, dict[str, list[EpisodeRecord | None]]] = defaultdict(lambda: defaultdict(list))
    damaged = []
    for key, record in episodes:
        domains[key.domain][key.task_id].append(record)
        if record and record.status == "damaged":
            damaged.append(record.reason)
    return Report(
        _summarize([task for tasks in domains.values() for task in tasks.values()]),
        {domain: _summarize(list(tasks.values())) for domain, tasks in sorted(domains.items())},
        damaged,
    )


def caveats_of(summary: Summary) -> list[tuple[int, str]]:
    """Return the count and the words of each caveat that applies to any episode."""
    return [(count, CAVEATS[name][0]) for name, count in summary.caveats.items() if count]


def headline(report: Report) -> str:
    """Return the score and all that qualifies it, as lines for a terminal."""
    summary = report.overall
    score, low, high = (score_text(each, percent=True) for each in (summary.score, *summary.interval))
    mean = "none was scored"
    if summary.mean_of_scored is not None:
        scored = summary.outcomes["scored"]
        mean = f"mean of the {scored} scored: {score_text(summary.mean_of_scored, percent=True)}"
    counts = ", ".join(f"{count} {outcome}" for outcome, count in summary.outcomes.items() if count)
    lines = [
        f"Score: {score} over all {summary.episodes} episodes (95% interval {low} to {high}); {mean}.",
        f"Outcomes: {counts}.",
    ]
    if caveats := caveats_of(summary):
        lines.append(f"Of these episodes: {'; '.join(f'{count} {words}' for count, words in caveats)}.")
    if summary.scorers:
        lines.append(f"Scored by {' and '.join(summary.scorers)}.")
    return "\n".join(map(printable, [*lines, *report.damaged]))

"""A run in figures. An episode that failed or is missing stays in the headline, as no credit."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean
from typing import get_args

from osw.runner.job import Record
from osw.runner.results import Key
from osw.verdict import Status

OUTCOMES = (*get_args(Status), "missing")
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


@dataclass(frozen=True)
class Report:
    overall: Summary
    domains: dict[str, Summary]


def wilson_interval(mean: float, tasks: int) -> tuple[float, float]:
    """Tasks, not episodes, are the samples, since repeats of one task are not independent.

    A score between 0 and 1 varies no more than a pass or a fail does, so partial credit errs wide.
    """
    pull = _Z**2 / tasks
    half = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    return max(0.0, (mean + pull / 2 - half) / (1 + pull)), min(1.0, (mean + pull / 2 + half) / (1 + pull))


def _summarize(tasks: Sequence[Sequence[Record | None]]) -> Summary:
    """Each task has the same number of episodes."""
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
    )


def make_report(episodes: Iterable[tuple[Key, Record | None]]) -> Report:
    domains: dict[str, dict[str, list[Record | None]]] = defaultdict(lambda: defaultdict(list))
    for key, record in episodes:
        domains[key.domain][key.task_id].append(record)
    return Report(
        _summarize([task for tasks in domains.values() for task in tasks.values()]),
        {domain: _summarize(list(tasks.values())) for domain, tasks in sorted(domains.items())},
    )


def headline(summary: Summary) -> str:
    low, high = summary.interval
    scored = summary.outcomes["scored"]
    mean = (
        "none was scored"
        if summary.mean_of_scored is None
        else f"mean of the {scored} scored: {summary.mean_of_scored:.1%}"
    )
    counts = ", ".join(f"{count} {outcome}" for outcome, count in summary.outcomes.items() if count)
    return (
        f"Score: {summary.score:.1%} over all {summary.episodes} episodes "
        f"(95% interval {low:.1%} to {high:.1%}); {mean}.\nOutcomes: {counts}."
    )

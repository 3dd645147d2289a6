"""The score that OSWorld would give an episode, from its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from osw import evidence
from osw._core import operands
from osw.errors import InvalidArgumentError
from osw_evaluator.episode import verdicts
from osw_evaluator.episode.evaluator import Bundle, Evaluator
from osw_evaluator.episode.rescoring import sides_for_rescoring, was_cut_short
from osw_evaluator.judgement import TaskError
from osw_evaluator.osworld.process import MetricProcess, ReferenceScore, prepare
from osw_evaluator.task.outline import INFEASIBLE
from osw_evaluator.task.plan import read_plan


@dataclass(frozen=True)
class ReferenceResult:
    """OSWorld's score for the episode, and for each check that it would have reached, by metric."""

    outcome: ReferenceScore
    checks: list[tuple[str, ReferenceScore]] = field(default_factory=list)


def score_evidence(evaluator: Evaluator, archive: Path, revised: Bundle | None) -> ReferenceResult:
    """Return what OSWorld's metrics make of an evidence file. A `revised` task brings new rules and gold.

    Raises PreconditionError if those metrics cannot run here, and InvalidArgumentError for damaged evidence.
    """
    prepare()
    kept = evidence.read_evidence(archive)
    with evaluator.scratch() as root:
        evidence.unpack(archive, root)
        try:
            return _score_episode(_revise(evaluator, kept, revised, root) if revised else kept, root)
        except TaskError as error:
            return ReferenceResult(ReferenceScore(reason=str(error)))


def _revise(evaluator: Evaluator, kept: evidence.Evidence, revised: Bundle, root: Path) -> evidence.Evidence:
    plan = read_plan(revised.json)
    plan.valid()
    if not _shows_work(kept):
        return replace(kept, task=plan.config)
    checks = []
    with evaluator.context(revised, None, root, scoring=True) as context:
        for index, check in enumerate(plan.checks):
            sides = sides_for_rescoring(check, kept, index, True, context, root)
            checks.append(evidence.Check(check.func, check.options, sides, kept.verdict))
    return replace(kept, task=plan.config, checks=checks)


def _shows_work(kept: evidence.Evidence) -> bool:
    return bool(kept.checks) and not was_cut_short(kept)


def _score_episode(kept: evidence.Evidence, root: Path) -> ReferenceResult:
    """As in OSWorld, the checks run in order until one decides the score, and one that raises leaves none."""
    evaluator = kept.task["evaluator"]
    if verdict := verdicts.without_checks(evaluator["func"] == INFEASIBLE, kept.gave_up):
        return ReferenceResult(ReferenceScore(score=verdict.score, reason=verdict.reason))
    if not _shows_work(kept):
        return ReferenceResult(
            ReferenceScore(reason=f"the evidence does not show the agent's work: {kept.verdict.reason}")
        )
    needs_all = evaluator.get("conj") != "or"
    checks = []
    for check in kept.checks:
        outcome = _score_check(check, root)
        checks.append((check.func, outcome))
        if outcome.score == (0 if needs_all else 1):
            return ReferenceResult(ReferenceScore(score=outcome.score), checks)
        if outcome.raised:
            break
    for func, outcome in reversed(checks):
        if outcome.score is None:
            return ReferenceResult(
                ReferenceScore(raised=outcome.raised, reason=f"{func}: {outcome.reason}"), checks
            )
    scores = [outcome.score or 0.0 for _, outcome in checks]
    return ReferenceResult(
        ReferenceScore(score=sum(scores) / len(scores) if needs_all else max(scores)), checks
    )


def _score_check(check: evidence.Check, root: Path) -> ReferenceScore:
    """Score one check. Missing work is passed to the metric as None, as OSWorld's getters do."""
    for side in check.sides:
        if side.failure:
            return ReferenceScore(reason=f"its getter failed: {side.failure.reason}")
        if "the limit of" in side.missing:  # The file existed, and OSWorld would have read it.
            return ReferenceScore(reason=f"osw did not keep the result: {side.missing}")
    values = [_as_osworld_gives(side, root) for side in check.sides]
    with MetricProcess() as process:
        return process.score(check.func, values, check.options, _files(check.sides, root))


def _as_osworld_gives(side: evidence.Side, root: Path) -> object:
    """Return a side's value as OSWorld would pass it: only the first file, unless the task has `gives`."""
    value = operands.decode(side.value, root)
    several = isinstance(side.getter.get("path"), list) and isinstance(value, list)
    return value[0] if several and side.getter.get("gives") is None else value


def _files(sides: Sequence[evidence.Side], root: Path) -> dict[str, Path]:
    """Name both sides' files in one folder, where a test suite finds the agent's code, unless two clash."""
    members = {member: operands.inside(root, member) for side in sides for member in side.files}
    if absent := next((member for member, file in members.items() if not file.is_file()), None):
        raise InvalidArgumentError(f"The evidence is damaged, as it lacks {absent}; run its task again.")
    together = {member.split("/", 3)[-1]: file for member, file in members.items()}
    return together if len(together) == len(members) else members

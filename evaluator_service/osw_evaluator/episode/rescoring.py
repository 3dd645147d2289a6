"""Scoring an episode again from its evidence, with no desktop."""

import json
from pathlib import Path

from osw import evidence
from osw.verdict import Verdict
from osw_evaluator.context import Context
from osw_evaluator.episode import verdicts
from osw_evaluator.episode.collecting import collect
from osw_evaluator.episode.evaluator import Bundle, Evaluator, conclusion, runs_in_desktop
from osw_evaluator.judgement import TaskError
from osw_evaluator.task.plan import Call, PlannedCheck, read_plan
from osw_evaluator.vocabulary.signatures import SIDE_NAMES


def rescore(evaluator: Evaluator, archive: Path, revised: Bundle | None) -> Verdict:
    """Apply the current metrics to saved evidence. A `revised` task brings new rules and gold files."""
    kept = evidence.read_evidence(archive)
    bundle = revised or Bundle(json.dumps(kept.task), {})
    plan = read_plan(bundle.json)
    with evaluator.scratch() as root, evaluator.context(bundle, None, root, scoring=True) as context:
        evidence.unpack(archive, root)
        try:
            plan.valid()
            if verdict := verdicts.without_checks(not plan.checks, kept.gave_up):
                return verdict
            if was_cut_short(kept) or (not kept.checks and not revised):
                return kept.verdict
            checks = []
            for index, check in enumerate(plan.checks):
                sides = sides_for_rescoring(check, kept, index, revised is not None, context, root)
                checks.append(
                    _saved_check(check, sides, kept) or evaluator.judge(check, sides, root, context)
                )
            return conclusion(plan, checks)
        except Exception as error:
            return verdicts.from_error(error)


def was_cut_short(kept: evidence.Evidence) -> bool:
    """Return whether the episode failed outside its checks, so that rescoring cannot give it a score."""
    return kept.verdict.score is None and all(each.verdict.score is not None for each in kept.checks)


def sides_for_rescoring(
    check: PlannedCheck, kept: evidence.Evidence, index: int, revised: bool, context: Context, root: Path
) -> list[evidence.Side]:
    """Return the sides of the task's check `index`: the agent's from the evidence, and a revised task's anew.

    Raises TaskError if the check asks for work that the evidence does not hold.
    """
    return [
        _side(call, kept, index, revised, context, root, f"revised/{index}/{name}")
        for name, call in zip(SIDE_NAMES, check.getters, strict=False)
    ]


def _side(
    call: Call, kept: evidence.Evidence, index: int, revised: bool, context: Context, root: Path, place: str
) -> evidence.Side:
    # The same getter may be used by several checks, with different values, so try this check's own first.
    earlier = [side for check in (*kept.checks[index : index + 1], *kept.checks) for side in check.sides]
    same = next((side for side in earlier if side.getter == call.written), None)
    reads_gold = not call.is_agent_output and (call.resources.local_paths or call.resources.urls)
    if same and not (revised and reads_gold):
        return same
    if call.is_agent_output:
        raise TaskError(f"The evidence does not hold what {call} asks for; run the task again.")
    return collect(call, context, root, place)


def _saved_check(
    check: PlannedCheck, sides: list[evidence.Side], kept: evidence.Evidence
) -> evidence.Check | None:
    """Return the saved result of a metric that needs a desktop, if its inputs have not changed."""
    if not runs_in_desktop(check.func):
        return None

    def given(each: list[evidence.Side]) -> list[object]:
        return [(side.getter, sorted(side.files.values())) for side in each]

    same = (each for each in kept.checks if (each.func, each.options) == (check.func, check.options))
    return next((each for each in same if given(each.sides) == given(sides)), None)

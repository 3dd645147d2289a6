"""Seeded edits get the score that desktop-env 1.0.2 gives them, except where an edit says why not."""

import pytest

from osw_evaluator.vocabulary.metric_call import judge
from tests.support.office import FAMILIES
from tests.support.osworld_metrics import osworld

pytestmark = pytest.mark.sweep

SEEDS = range(1, 6)


@pytest.fixture(scope="module")
def peer():
    with osworld() as started:
        yield started


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)
def test_every_disagreement_is_accounted_for(family, peer, tmp_path):
    compared, disagreed, faults = 0, 0, set()
    departures = {edit.name: set() for edit in family.edits}
    for seed in SEEDS:
        gold = family.write(tmp_path / "gold", seed)
        for edit in family.edits:
            result = family.write(tmp_path / "result", seed, edit)
            for name, check in family.checks.items():
                sides = check.sides(result, gold)
                ours = judge(check.func, *sides, options=check.options)
                theirs = peer.score(check.func, sides, check.options)
                compared += 1
                if (ours.value < 1) != (name in edit.breaks):
                    faults.add(f"{edit.name}, {name}: we give {ours}")
                if theirs.score != pytest.approx(ours.value, abs=1e-6):
                    disagreed += 1
                    departures[edit.name].add(name)
                    if name not in edit.departs:
                        faults.add(f"{edit.name}, {name}: we give {ours.value}; OSWorld, {theirs}")
    print(f"\n{family.name}: {len(family.edits)} edits, {compared} scores, {disagreed} disagreements")
    for edit in family.edits:
        if departures[edit.name]:
            print(f"  {edit.name} ({', '.join(sorted(departures[edit.name]))}): {edit.change.__doc__}")
        if unseen := edit.departs - departures[edit.name]:
            faults.add(f"{edit.name}: OSWorld agrees on {sorted(unseen)} after all")
    assert not faults, "\n".join(sorted(faults))

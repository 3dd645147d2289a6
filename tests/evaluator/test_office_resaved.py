"""Saving a file in the real Calc, Writer or Impress changes no verdict."""

import pytest

from osw import actions
from tests.support.office import FAMILIES
from tests.support.office.checks import broken
from tests.support.office.resave import resave

by_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


@by_family
def test_a_right_result_still_passes(family, desktop, tmp_path):
    gold = family.write(tmp_path / "gold")
    saved = resave(desktop, gold)
    assert broken(family, saved, gold) == {}
    assert broken(family, resave(desktop, saved), saved) == {}


@pytest.mark.sweep
@pytest.mark.timeout(1800)
@by_family
def test_each_edit_still_breaks_only_its_checks(family, desktop, tmp_path):
    gold = family.write(tmp_path / "gold")
    golds, faults = [gold, resave(desktop, gold)], []
    for edit in family.edits:
        if (family.name, edit.name) == ("deck", "run_split"):
            continue  # Impress joins the runs again.
        saved = resave(desktop, family.write(tmp_path / edit.name, edit=edit))
        desktop.step(actions.press("ctrl", "w"))
        for each in golds:
            if (found := broken(family, saved, each)).keys() != edit.breaks:
                faults.append(f"{edit.name} against {each.name}: {found}")
    assert not faults, "\n".join(faults)

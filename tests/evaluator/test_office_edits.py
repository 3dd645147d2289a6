"""Each edit of a workbook, a document or a deck breaks the checks that it should, and no other."""

import pytest

from tests.support.office import FAMILIES
from tests.support.office.checks import broken

EDITS = [
    pytest.param(family, edit, id=f"{family.name}-{edit.name}")
    for family in FAMILIES
    for edit in family.edits
]


@pytest.fixture(scope="module")
def golds(tmp_path_factory):
    return {family.name: family.write(tmp_path_factory.mktemp("gold") / "gold") for family in FAMILIES}


@pytest.mark.parametrize(("family", "edit"), EDITS)
@pytest.mark.slow
def test_an_edit_breaks_only_its_checks(family, edit, golds, tmp_path):
    result = family.write(tmp_path / "result", edit=edit)
    found = broken(family, result, golds[family.name])
    assert found.keys() == edit.breaks, found

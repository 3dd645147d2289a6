"""Strict Open XML is read like the usual kind, and a deck that is not understood is never read as empty."""

from copy import deepcopy
from random import Random

import pytest
from lxml import etree
from pptx import Presentation
from pptx.enum.dml import MSO_THEME_COLOR

from osw_evaluator.judgement import TaskError
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.office import decks, documents, workbooks
from tests.support.office.checks import broken
from tests.support.office.parts import rewrite, strict

FAMILIES = [workbooks.FAMILY, documents.FAMILY, decks.FAMILY]
by_family = pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.name)


@by_family
def test_a_strict_file_equals_its_usual_twin(family, tmp_path):
    usual = family.write(tmp_path / "usual")
    twin = strict(usual, usual.with_stem("strict"))
    assert broken(family, twin, usual) == {}
    assert broken(family, usual, twin) == {}


@pytest.mark.parametrize("step", [5, pytest.param(1, marks=pytest.mark.sweep)])
@by_family
@pytest.mark.slow
def test_an_edit_of_a_strict_file_breaks_only_its_checks(family, step, tmp_path):
    usual = family.write(tmp_path / "usual")
    gold = strict(usual, usual.with_stem("gold"))
    for edit in family.edits[1::step]:
        result = strict(family.write(tmp_path / "edited", edit=edit), usual.with_stem("result"))
        assert broken(family, result, gold).keys() == edit.breaks, edit.name


@pytest.mark.parametrize(("brightness", "score"), [(0.4, 1), (0.6, 0)])
def test_a_shade_in_per_cent_is_read(tmp_path, brightness, score):
    for name, amount in (("gold", 0.4), ("usual", brightness)):
        deck = decks.build(Random(0), 0)
        color = deck.slides[0].background.fill.fore_color
        color.theme_color, color.brightness = MSO_THEME_COLOR.ACCENT_1, amount
        deck.save(tmp_path / f"{name}.pptx")
    result = strict(tmp_path / "usual.pptx", tmp_path / "result.pptx")
    assert judge("compare_pptx_files", result, tmp_path / "gold.pptx").value == score


@pytest.mark.parametrize(
    ("color", "score"),
    [
        (b'<a:scrgbClr r="0%" g="0%" b="100%"/>', 1),
        (b'<a:scrgbClr r="100000" g="0" b="0"/>', 0),
        (b'<a:hslClr hue="14400000" sat="100%" lum="50%"/>', 1),
        (b'<a:hslClr hue="0" sat="100000" lum="50000"/>', 0),
    ],
)
def test_a_colour_given_in_shares_is_read(tmp_path, color, score):
    gold = decks.FAMILY.write(tmp_path / "gold")
    blue = b'<a:srgbClr val="0000FF"/>'
    result = rewrite(gold, gold.with_stem("result"), "ppt/slides/*", lambda xml: xml.replace(blue, color))
    assert judge("compare_pptx_files", result, gold).value == score


@pytest.mark.parametrize(
    ("parts", "namespace"),
    [("*.xml", b"presentationml"), ("ppt/slides/*", b"presentationml"), ("ppt/slides/*", b"drawingml")],
)
def test_a_deck_in_an_unknown_namespace_is_refused(tmp_path, parts, namespace):
    usual = decks.FAMILY.write(tmp_path / "usual")
    odd = rewrite(
        usual, usual.with_stem("odd"), parts, lambda xml: xml.replace(namespace + b"/2006", b"other")
    )
    assert judge("compare_pptx_files", odd, usual).value == 0
    with pytest.raises(TaskError, match=r"odd\.pptx is damaged"):
        judge("compare_pptx_files", usual.with_stem("odd"), odd)


def test_a_gold_with_no_slides_is_the_tasks_fault(tmp_path):
    for name in ("result", "gold"):
        Presentation().save(tmp_path / f"{name}.pptx")
    with pytest.raises(TaskError, match="has no slides"):
        judge("compare_pptx_files", tmp_path / "result.pptx", tmp_path / "gold.pptx")


@pytest.mark.parametrize(("extra", "score"), [("", 1), ("s", 0)])
def test_a_shape_with_alternatives_is_read_as_its_plain_one(tmp_path, extra, score):
    gold, deck = decks.FAMILY.write(tmp_path / "gold", size=0), decks.build(Random(0), 0)
    box = deck.slides[0].shapes[decks.BOX]
    box.text_frame.paragraphs[0].runs[0].text += extra
    namespace = "{http://schemas.openxmlformats.org/markup-compatibility/2006}"
    alternatives = etree.Element(namespace + "AlternateContent")
    for name in ("Choice", "Fallback"):
        etree.SubElement(alternatives, namespace + name).append(deepcopy(box.element))
    box.element.getparent().replace(box.element, alternatives)
    deck.save(tmp_path / "result.pptx")
    assert judge("compare_pptx_files", tmp_path / "result.pptx", gold).value == score

"""Options and corners of the deck, document and settings metrics that no seeded edit reaches."""

from random import Random

import pytest
from docx import Document
from pptx.util import Cm

from osw_evaluator.judgement import TaskError
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.office import decks, documents


@pytest.mark.parametrize(("top", "score"), [(1, 1), (6, 0), (14, 0)])
def test_a_picture_moved_up_must_pass_the_line(tmp_path, top, score):
    for name, place in (("original", 14), ("result", top)):
        deck = decks.build(Random(0), 0)
        slide = deck.slides[1]
        slide.shapes[decks.PICTURE].top = Cm(place)
        slide.shapes.element.remove(slide.shapes[0].element)
        deck.save(tmp_path / f"{name}.pptx")
    options = {"examine_shape": False, "examine_top_position": True}
    assert (
        judge("compare_pptx_files", tmp_path / "result.pptx", tmp_path / "original.pptx", options).value
        == score
    )


def test_a_transition_goes_with_its_slide_when_slides_are_reordered(tmp_path):
    deck = decks.build(Random(0), 0)
    deck.element.sldIdLst.append(deck.element.sldIdLst[0])
    deck.part.save(tmp_path / "result.pptx")
    rules = ({"slide_idx": index, "transition_type": "dissolve"} for index in range(3))
    assert [judge("check_transition", tmp_path / "result.pptx", rule).value for rule in rules] == [0, 1, 0]


def test_a_merged_cell_counts_in_every_place_that_it_covers(tmp_path):
    for name in ("merged", "repeated"):
        document = Document()
        table = document.add_table(2, 2)
        if name == "merged":
            table.cell(0, 0).merge(table.cell(1, 1))
        for row in table.rows:
            for cell in row.cells:
                cell.text = "oar"
        document.save(tmp_path / f"{name}.docx")
    assert judge("compare_docx_tables", tmp_path / "merged.docx", tmp_path / "repeated.docx").value == 1


def test_a_document_with_no_text_is_in_no_font(tmp_path):
    Document().save(tmp_path / "empty.docx")
    assert judge("compare_font_names", tmp_path / "empty.docx", {"font_name": "Arial"}).value == 0


def test_a_gold_with_no_references_is_the_tasks_fault(tmp_path):
    gold = documents.FAMILY.write(tmp_path / "gold")
    with pytest.raises(TaskError, match="no entries under a heading 'Sources'"):
        judge("compare_references", gold, gold, {"reference_indicator": "Sources"})


SAVE = "Office.Common/Save/Document/AutoSave"


@pytest.mark.parametrize(
    ("func", "rules", "settings", "score"),
    [
        ("check_auto_saving_time", {"minutes": 3}, {f"{SAVE}TimeIntervall": 3}, 1),
        ("check_auto_saving_time", {"minutes": 3}, {f"{SAVE}TimeIntervall": 3, SAVE: "false"}, 0),
        ("check_auto_saving_time", {"minutes": 3}, {"Office.Recovery/AutoSave/TimeIntervall": 3}, 1),
        ("check_libre_locale", {"locale_set": ["de-*"]}, {"Setup/L10N/ooSetupSystemLocale": "de-AT"}, 1),
        ("check_libre_locale", {"locale_set": ["de-*"]}, {"Setup/L10N/ooLocale": "en-US"}, 0),
    ],
)
def test_libreoffices_settings_are_read(tmp_path, func, rules, settings, score):
    items = "".join(
        '<item oor:path="/org.openoffice.{}"><prop oor:name="{}"><value>{}</value></prop></item>'.format(
            *key.rsplit("/", 1), value
        )
        for key, value in settings.items()
    )
    file = tmp_path / "registrymodifications.xcu"
    file.write_text(f'<oor:items xmlns:oor="http://openoffice.org/2001/registry">{items}</oor:items>')
    assert judge(func, file, rules).value == score

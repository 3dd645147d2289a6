"""Taking a sound or a background out of a deck in a desktop."""

import io
import wave
from contextlib import closing

import pytest
from lxml import etree
from pptx import Presentation
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml.ns import qn
from pptx.util import Cm

from osw_evaluator.context import Context
from osw_evaluator.formats.embedded import same_pixels
from osw_evaluator.getters.decks import audio_in_slide, background_image_in_slide
from osw_evaluator.judgement import MissingError
from osw_evaluator.metric_workers.pool import WorkerPool
from tests.support.office.family import picture
from tests.support.office.parts import saved
from tests.support.office.resave import resave

DECK = "/home/user/talk.pptx"


def sound():
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(range(256)) * 8)
    return file.getvalue()


def two_slides():
    deck = Presentation()
    return deck, [deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2)][1]


@pytest.fixture
def take(desktop, tmp_path):
    (tmp_path / "scratch").mkdir()
    with (
        closing(WorkerPool(tmp_path)) as workers,
        Context(desktop, tmp_path / "scratch", in_worker=workers.run) as context,
    ):
        yield lambda getter, index: getter(
            context, ppt_file_path=DECK, slide_index=index, dest="taken"
        ).read_bytes()


def test_what_impress_embeds_is_found_on_its_slide_only(desktop, take, tmp_path):
    deck, slide = two_slides()
    (tmp_path / "tune.wav").write_bytes(sound())
    slide.shapes.add_movie(str(tmp_path / "tune.wav"), Cm(1), Cm(1), Cm(2), Cm(2), mime_type="audio/x-wav")
    slide.background.fill.solid()
    [fill] = slide.element.xpath(".//p:bgPr/a:solidFill")
    fill.tag = qn("a:blipFill")
    etree.SubElement(fill, qn("a:blip"), {qn("r:embed"): slide.part.get_or_add_image_part(picture(1))[1]})
    etree.SubElement(fill, qn("a:stretch"))
    deck.save(tmp_path / "talk.pptx")
    resave(desktop, tmp_path / "talk.pptx")

    assert take(audio_in_slide, 1) == sound()
    assert same_pixels(take(background_image_in_slide, 1), picture(1).read())
    for getter in (audio_in_slide, background_image_in_slide):
        with pytest.raises(MissingError, match="slide 1 has no"):
            take(getter, 0)
        with pytest.raises(MissingError, match="has no slide 3"):
            take(getter, 2)


def test_a_linked_sound_comes_from_the_desktop(desktop, take):
    def link_to(target):
        deck, slide = two_slides()
        slide.part.relate_to(target, RELATIONSHIP_TYPE.AUDIO, is_external=True)
        desktop.write(DECK, saved(deck))

    desktop.write("/home/user/Music/a tune.wav", sound())
    for target in ("file:///home/user/Music/a%20tune.wav", "Music/a tune.wav"):
        link_to(target)
        assert take(audio_in_slide, 1) == sound()
    link_to("https://example.org/tune.wav")
    with pytest.raises(MissingError, match="not a file"):
        take(audio_in_slide, 1)
    desktop.write(DECK, b"not a deck")
    with pytest.raises(MissingError, match="is not a pptx deck"):
        take(audio_in_slide, 1)

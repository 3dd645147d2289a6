"""Pictures, PDFs, archives, sound and video, beyond the recorded cases."""

import io
import shutil
import struct
import tarfile
import wave
import zipfile

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageDraw, ImageOps

from osw_evaluator.formats.media import read_sound
from osw_evaluator.formats.picture import read_picture
from osw_evaluator.formats.similarity import structural_similarity
from osw_evaluator.formats.timbre import mean_distance
from osw_evaluator.judgement import TaskError
from osw_evaluator.vocabulary.metric_call import Operand, apply_metric, judge
from tests.support.evaluator import CASES
from tests.support.media import prose, scene, triangle, write_pdf, write_tune, write_video


@pytest.fixture
def saved(tmp_path):
    def save(name, picture):
        picture.save(tmp_path / name)
        return tmp_path / name

    return save


@given(st.integers(7, 70), st.integers(7, 70), st.sampled_from([1, 64, 255]), st.integers(0, 99))
def test_similarity_follows_its_definition(width, height, step, seed):
    x, y = np.random.default_rng(seed).integers(0, 255 // step + 1, (2, height, width)) * step
    a, b = (sliding_window_view(each, (7, 7)).reshape(-1, 49).astype(float) for each in (x, y))
    means = (2 * a.mean(1) * b.mean(1) + 2.55**2) / (a.mean(1) ** 2 + b.mean(1) ** 2 + 2.55**2)
    covariance = ((a - a.mean(1)[:, None]) * (b - b.mean(1)[:, None])).sum(1) / 48
    spreads = (2 * covariance + 7.65**2) / (a.var(1, ddof=1) + b.var(1, ddof=1) + 7.65**2)
    found = structural_similarity(*(Image.fromarray(each.astype(np.uint8)) for each in (x, y)))
    assert found == pytest.approx((means * spreads).mean(), abs=1e-5)


def test_an_inverted_picture_scores_zero_and_not_less(saved):
    assert (
        judge("compare_images", saved("a.png", ImageOps.invert(scene())), saved("b.png", scene())).value == 0
    )


def test_grey_of_16_bits_is_the_same_picture_and_lab_colours_are_unfit(saved):
    grey = scene().convert("L")
    gold, deep = saved("gold.png", grey), Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)
    assert judge("compare_images", saved("deep.png", deep), gold).value == 1
    lab = judge("compare_images", saved("lab.tiff", Image.new("LAB", grey.size)), gold)
    assert (lab.value, "Lab colours" in lab.reason) == (0, True)


def test_a_cut_out_is_judged_by_what_shows(saved):
    mask = Image.new("L", scene().size)
    ImageDraw.Draw(mask).ellipse((50, 30, 110, 90), fill=255)
    gold = saved("gold.png", Image.merge("RGBA", (*scene().split(), mask)))
    blackened = Image.composite(scene().convert("RGBA"), Image.new("RGBA", mask.size), mask)
    assert judge("check_structure_sim", saved("untouched.png", scene()), gold).value == 0
    assert judge("check_structure_sim", saved("cut.png", blackened), gold).value == 1
    assert judge("compare_image_list", saved("cut.png", blackened), gold).value == 1


@pytest.mark.parametrize(("centre", "score"), [((200, 150), 1), ((80, 150), 0)])
def test_a_triangle_with_soft_edges_is_found(saved, centre, score):
    assert judge("check_triangle_position", saved("a.png", triangle((400, 300), centre))).value == score


def test_a_green_background_may_be_oblong_and_dark(saved):
    def with_object(colour):
        picture = Image.new("RGB", (300, 100), colour)
        ImageDraw.Draw(picture).ellipse((20, 20, 80, 80), fill="black")
        return picture.resize((210, 70), Image.Resampling.BILINEAR)

    original = saved("white.png", with_object("white"))
    assert judge("check_green_background", saved("a.png", with_object("darkgreen")), original).value == 1
    assert judge("check_green_background", saved("b.png", with_object("blue")), original).value == 0


def test_a_screen_dump_is_a_picture(tmp_path):
    header = [100, 7, 2, 24, 160, 120, 0, 0, 32, 0, 32, 32, 640, 4, 0xFF0000, 0xFF00, 0xFF, 8, 256, 0]
    (tmp_path / "a.png").write_bytes(struct.pack(">25I", *header, *[0] * 5) + scene().tobytes("raw", "BGRX"))
    assert read_picture(tmp_path / "a.png").tobytes() == scene().tobytes()


def test_a_huge_picture_is_refused_before_it_is_decoded(saved):
    score = judge("check_image_size", saved("a.png", Image.new("1", (9000, 9000))), {"width": 9000})
    assert (score.value, score.reason) == (0, "a.png has a picture of more than 80 million pixels")


def test_what_is_filled_into_a_form_counts_as_text(tmp_path):
    gold = write_pdf(tmp_path / "gold.pdf", ["Name:"], field="Ana Example")
    score = judge("compare_pdfs", write_pdf(tmp_path / "blank.pdf", ["Name:"]), gold)
    assert score.value < 0.6
    assert "'Ana Example', is missing" in score.reason


def test_scans_are_compared_by_their_looks(tmp_path):
    for name, seed, quality in (("gold", 0, 90), ("same", 0, 50), ("other", 1, 90)):
        scene((600, 800), seed).save(tmp_path / f"{name}.pdf", quality=quality)
    assert judge("compare_pdfs", tmp_path / "same.pdf", tmp_path / "gold.pdf").value == 1
    assert judge("compare_pdfs", tmp_path / "other.pdf", tmp_path / "gold.pdf").value == 0


def test_a_corrupt_pdf_in_a_list_is_blamed_on_its_owner(tmp_path):
    good, gold = (write_pdf(tmp_path / name, prose(3)) for name in ("good.pdf", "gold.pdf"))
    (tmp_path / "bad.pdf").write_text("nothing")
    mixed, golds = [good, tmp_path / "bad.pdf"], [gold, gold]
    assert apply_metric("compare_pdfs", [Operand(golds, False), Operand(mixed, True)], {}).value == 0.5
    with pytest.raises(TaskError, match=r"bad\.pdf"):
        judge("compare_pdfs", golds, mixed)


def test_the_agents_unfit_pdf_does_not_hide_a_broken_gold(tmp_path):
    good, gold = (write_pdf(tmp_path / name, prose(3)) for name in ("good.pdf", "gold.pdf"))
    for name in ("bad.pdf", "broken.pdf"):
        (tmp_path / name).write_text("nothing")
    for result in ([tmp_path / "bad.pdf", good], [good, tmp_path / "absent.pdf"]):
        with pytest.raises(TaskError, match=r"broken\.pdf"):
            judge("compare_pdfs", result, [gold, tmp_path / "broken.pdf"])


def write_tar(path, members):
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, bytes):
                member.size = len(content)
            else:
                member.type, member.linkname = tarfile.SYMTYPE, str(content)
            archive.addfile(member, io.BytesIO(content) if member.size else None)
    return path


def test_an_archive_earns_credit_for_each_right_file(tmp_path):
    with zipfile.ZipFile(tmp_path / "gold.zip", "w") as gold:
        gold.writestr("notes/a.txt", "one")
        gold.writestr("notes/b.txt", "two")
    result = write_tar(tmp_path / "a.tgz", {"./notes/a.txt": b"one", "./notes/b.txt": b"2", "other": b"x"})
    score = judge("compare_archive", result, tmp_path / "gold.zip", {"file_path": "notes"})
    assert (score.value, score.reason) == (0.5, "notes/b.txt: line 1 is '2', not 'two'")


def test_members_neither_leave_the_archive_nor_lead_out_of_it(tmp_path):
    (tmp_path / "answer").write_text("one")
    gold = write_tar(tmp_path / "gold.tgz", {"a.txt": b"one"})
    for members in ({"a.txt": tmp_path / "answer"}, {f"../..{tmp_path}/x": b"1", f"{tmp_path}/x": b"1"}):
        assert judge("compare_archive", write_tar(tmp_path / "a.tgz", members), gold).value == 0
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_corrupt_member_scores_zero(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "gold.zip", "w", method) as gold:
        gold.writestr("a.txt", "hello world" * 50)
    whole = (tmp_path / "gold.zip").read_bytes()
    (tmp_path / "a.zip").write_bytes(whole[:48] + b"\xff" * 8 + whole[56:])
    score = judge("compare_zip_files", tmp_path / "a.zip", tmp_path / "gold.zip")
    assert (score.value, "a.zip is damaged" in score.reason) == (0, True)


def test_a_book_with_a_chapter_missing_loses_its_share(tmp_path):
    gold = CASES / "compare_epub--other-identifier/gold.epub"
    with zipfile.ZipFile(gold) as whole, zipfile.ZipFile(tmp_path / "a.epub", "w") as part:
        for name in set(whole.namelist()) - {"toc.ncx"}:
            part.writestr(name, whole.read(name))
    assert judge("compare_epub", tmp_path / "a.epub", gold).value == 0.8


@given(st.lists(st.integers(1, 3), min_size=1, max_size=40), st.integers(0, 99))
def test_alignment_undoes_stretching_and_stays_in_range(repeats, seed):
    rows = np.random.default_rng(seed).normal(size=(len(repeats), 20))
    assert mean_distance(np.repeat(rows, 2, axis=0), rows) == pytest.approx(0, abs=1e-6)
    assert 0 <= mean_distance(rows, np.repeat(rows, repeats, axis=0)[::-1]) <= 2


def write_mp3(path, source):
    with av.open(str(source)) as sound, av.open(str(path), "w") as file:
        stream = file.add_stream("mp3", 44100, layout="mono")
        for frame in (*sound.decode(), None):
            file.mux(stream.encode(frame))
    return path


def test_a_converted_sound_scores_high_and_another_low(tmp_path):
    gold = write_tune(tmp_path / "gold.wav", 4)
    converted = write_mp3(tmp_path / "a.mp3", gold)
    assert judge("compare_audios", converted, gold).value > 0.95
    assert judge("compare_audios", write_tune(tmp_path / "other.wav", 4, seed=1), gold).value < 0.8
    converted.write_bytes(converted.read_bytes()[:10_000])
    assert judge("compare_audios", converted, gold).reason == "a.mp3 is cut short"


def test_the_channels_of_a_sound_are_mixed(tmp_path):
    with wave.open(str(tmp_path / "a.wav"), "wb") as file:
        file.setparams((2, 2, 8000, 0, "NONE", ""))
        file.writeframes(struct.pack("<2h", 2**14, 0) * 8000)
    assert list(read_sound(tmp_path / "a.wav", 8000)) == [0.25] * 8000


def test_a_sound_whose_title_is_not_utf8_is_read(tmp_path):
    gold = write_tune(tmp_path / "gold.wav", 1)
    tags = b"INFO" + struct.pack("<4sI6s", b"INAM", 6, "Cafés".encode("latin-1"))
    chunks = gold.read_bytes()[8:] + b"LIST" + struct.pack("<I", len(tags)) + tags
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(chunks)) + chunks)
    assert judge("compare_audios", tmp_path / "a.wav", gold).value == pytest.approx(1)


def test_a_playlist_is_not_followed(tmp_path):
    gold = write_tune(tmp_path / "gold.wav", 1)
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile gold.wav\n")
    assert judge("compare_audios", tmp_path / "a.wav", gold).value == 0


@pytest.mark.parametrize(
    ("name", "how", "score"),
    [
        ("a.mp4", {"quality": 30, "size": (320, 240)}, 1),
        ("a.ts", {}, 1),
        ("a.mkv", {}, 1),
        ("a.mp4", {"edit": lambda picture, _: picture.rotate(180), "turn": 180}, 1),
        ("a.mp4", {"edit": lambda picture, _: picture.rotate(180)}, 0),
        ("a.mp4", {"edit": lambda picture, second: picture.rotate(180 * (second > 6))}, 0),
        ("a.mp4", {"seconds": 6}, 0),
    ],
)
@pytest.mark.slow
def test_a_video_is_judged_to_its_end_as_it_is_shown(tmp_path, name, how, score):
    gold = write_video(tmp_path / "gold.mp4", 12)
    found = judge("compare_videos", write_video(tmp_path / name, **{"seconds": 12} | how), gold)
    assert found.value == score, found.reason


def test_two_undecodable_sounds_are_the_tasks_fault(tmp_path):
    (tmp_path / "gold.mp3").write_text("not found")
    with pytest.raises(TaskError, match=r"gold\.mp3"):
        judge("compare_audios", shutil.copy(tmp_path / "gold.mp3", tmp_path / "a.mp3"), tmp_path / "gold.mp3")

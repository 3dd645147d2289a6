"""Every metric gives 0, with a reason, for a missing, empty, truncated or wrong-type result."""

import shutil
import tracemalloc
from pathlib import Path

import docx
import pytest

from osw_evaluator.episode.evaluator import runs_in_desktop
from osw_evaluator.judgement import TaskError
from osw_evaluator.registry import load_builtins, metric
from osw_evaluator.vocabulary.metric_call import judge
from tests.support.evaluator import CASES, load_case

load_builtins()
NAMES = sorted(name for name in metric.functions if not runs_in_desktop(name))
PICTURE = min(CASES.glob("check_image_mirror--left-right/*.png"))
PDF = min(CASES.glob("check_pdf_pages--one-page/*.pdf"))
# For each metric, the case with its best score.
BEST = {
    case["func"]: (sides, case["options"])
    for case, sides in sorted(
        (load_case(file.parent) for file in sorted(CASES.glob("*/case.json"))),
        key=lambda each: each[0]["score"],
    )
} | {
    "check_libre_locale": (
        [min(CASES.glob("check_auto_saving_time--three*/*.xcu")), {"locale_set": ["*"]}],
        {},
    ),
    "compare_image_text": ([PICTURE, {"type": "text", "text": "ls"}], {}),
}


def truncate(file):
    """Half of a text is still one: of that, less must be left."""
    data = file.read_bytes()
    is_text = data.decode(errors="ignore").encode() == data and b"\0" not in data
    file.write_bytes(data[: 3 if is_text else len(data) // 2])


DAMAGE = {
    "missing": lambda file: file.unlink(),
    "empty": lambda file: file.write_bytes(b""),
    "truncated": truncate,
    "another format": lambda file: shutil.copy(PICTURE if file.suffix == ".pdf" else PDF, file),
}


def unfit_results(result, folder):
    yield "nothing", None
    yield "a number", 4711.5
    files = result if isinstance(result, list) else [result]
    if not files or not all(isinstance(file, Path) for file in files):
        yield "a file", PICTURE
        yield "empty", type(result)() if isinstance(result, str | list | dict) else ""
        yield "truncated", str(result)[: min(3, len(str(result)) - 1)]
        return
    yield "text", str(files[0])
    yield "a folder", folder
    for name, damage in DAMAGE.items():
        shutil.copytree(files[0].parent, folder / name)
        copies = [folder / name / file.relative_to(files[0].parent) for file in files]
        for copy in copies:
            damage(copy)
        yield name, copies if isinstance(result, list) else copies[0]


@pytest.mark.parametrize("func", NAMES)
def test_an_unfit_result_scores_zero(func, tmp_path):
    (result, *expected), options = BEST[func]
    scores = {
        name: judge(func, each, *expected, options=options) for name, each in unfit_results(result, tmp_path)
    }
    if func in ("check_history_deleted", "is_cookie_deleted"):  # These ask for a list to be emptied.
        del scores["empty"]
    assert {name: score for name, score in scores.items() if score.value or not score.reason} == {}


@pytest.mark.parametrize(
    "func",
    [
        *("compare_audios", "compare_videos", "compare_images"),
        *("compare_docx_images", "compare_docx_tables", "compare_subscript_contains"),
    ],
)
def test_of_two_unfit_files_that_are_read_at_once_the_gold_is_blamed(func, tmp_path):
    (tmp_path / "result").write_bytes(b"")
    (tmp_path / "gold").write_bytes(b"damaged" * 10_000)
    with pytest.raises(TaskError, match="gold"):
        judge(func, tmp_path / "result", tmp_path / "gold")


def test_a_paragraph_full_of_subscripts_takes_memory_in_step_with_its_length(tmp_path):
    for name, count, text in (("result", 2000, "word" * 25), ("gold", 1, "H")):
        document = docx.Document()
        paragraph = document.add_paragraph()
        for _ in range(count):
            paragraph.add_run(text)
            paragraph.add_run("2").font.subscript = True
        document.save(tmp_path / f"{name}.docx")
    tracemalloc.start()
    try:
        score = judge("compare_subscript_contains", tmp_path / "result.docx", tmp_path / "gold.docx")
        assert score.value == 0
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20  # The text before each adds up to 200 MB.
    finally:
        tracemalloc.stop()

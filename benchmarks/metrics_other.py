"""The metrics on text, pictures, PDFs, archives, media and mail, beside desktop-env 1.0.2.

`benchmarks.metrics` does the timing, and says which rows have a target.

compare_zip_files is not run past 20 pages, since OSWorld's time grows with the square of the text.
"""

import json
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from benchmarks import harness
from benchmarks.harness import Row, Setting
from benchmarks.metrics import compare
from tests.support.media import prose, scene, triangle, write_pdf, write_tune, write_video
from tests.support.osworld_metrics import osworld

Checks = Iterator[tuple[str, list[Any], dict[str, Any]]]
"""Each a metric, its sides and its options. No result has the same bytes as its gold."""


def pictures(folder: Path, width: int) -> Checks:
    def saved(name: str, picture: Image.Image) -> Path:
        picture.save(folder / f"{name}.png")
        return folder / f"{name}.png"

    size = (width, width * 9 // 16)
    original = scene(size)
    gold = saved("gold", original)
    darker = saved("darker", ImageEnhance.Brightness(original).enhance(0.9))
    yield "compare_images", [darker, gold], {}
    yield "check_structure_sim", [darker, gold], {}
    yield "check_brightness_decrease_and_structure_sim", [darker, gold], {}
    sharper = saved("sharper", ImageEnhance.Contrast(original).enhance(1.2))
    yield "check_contrast_increase_and_structure_sim", [sharper, gold], {}
    richer = saved("richer", ImageEnhance.Color(original).enhance(1.1))
    yield "check_saturation_increase_and_structure_sim", [richer, gold], {}
    yield "check_image_mirror", [saved("mirror", ImageOps.mirror(original)), gold], {}
    yield "compare_image_list", [saved("opaque", original.convert("RGBA")), gold], {}
    shape = saved("shape", triangle(size, (size[0] // 2, size[1] // 2), soft=False))
    yield "check_triangle_position", [shape], {}
    page = Image.new("RGB", size, "white")
    ImageDraw.Draw(page).text((width // 50, size[1] // 2), "harbour", "black", font_size=width // 16)
    yield "check_textbox_on_leftside", [saved("page", page)], {}
    squares = [Image.new("RGB", (size[1], size[1]), colour) for colour in ("green", "white")]
    for square in squares:
        ImageDraw.Draw(square).ellipse((20, 20, 80, 80), fill="black")
    yield "check_green_background", [saved("green", squares[0]), saved("white", squares[1])], {}


def pdfs(folder: Path, pages: int) -> Checks:
    lines = prose(50 * pages)
    edited = [f"{line}!" if number % 40 == 0 else line for number, line in enumerate(lines)]
    sides = [write_pdf(folder / "result.pdf", edited), write_pdf(folder / "gold.pdf", lines)]
    yield "compare_pdfs", sides, {}
    yield "check_pdf_pages", [sides[0], {"relation": "eq", "ref_value": pages}], {}
    for side in sides:
        with zipfile.ZipFile(side.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(side, "paper.pdf")
    yield "compare_archive", [side.with_suffix(".zip") for side in sides], {"file_type": "pdf"}
    if pages <= 20:
        yield "compare_zip_files", [side.with_suffix(".zip") for side in sides], {}


def scans(folder: Path, width: int) -> Checks:
    for name, quality in (("result", 70), ("gold", 90)):
        scene((width, width)).save(folder / f"{name}.pdf", quality=quality)
    yield "compare_pdf_images", [folder / "result.pdf", folder / "gold.pdf"], {}


def sounds(folder: Path, seconds: int) -> Checks:
    result = write_tune(folder / "result.wav", seconds, volume=0.3)
    yield "compare_audios", [result, write_tune(folder / "gold.wav", seconds)], {}


def videos(folder: Path, width: int) -> Checks:
    size = (width, width * 9 // 16)
    result = write_video(folder / "result.mp4", 10, size, quality=26)
    yield "compare_videos", [result, write_video(folder / "gold.mp4", 10, size)], {}


def texts(folder: Path, count: int) -> Checks:
    def saved(name: str, text: str) -> Path:
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    lines = prose(count)
    gold = saved("gold.txt", "\n".join(lines))
    yield "compare_text_file", [saved("wide.txt", "\n\n".join(lines)), gold], {"ignore_blanks": True}
    yield "diff_text_file", [saved("short.txt", "\n".join(lines[1:])), gold], {}
    yield "check_list", [gold, {"expect": ["harbour"], "unexpect": [r"\bzebra\b"]}], {}
    settings = saved("settings.json", json.dumps(dict(enumerate(lines))))
    yield "check_json_settings", [settings, {"expected": {"0": lines[0]}}], {}
    prefs = saved("prefs.js", "".join(f'user_pref("p{n}", "{line}");\n' for n, line in enumerate(lines)))
    yield "check_thunderbird_prefs", [prefs, {"expect": {"p1": {"method": "eq", "ref": lines[1]}}}], {}
    vlcrc = saved("vlcrc", "".join(f"# {line}\n" for line in lines) + "qt-bgcone=0\n")
    yield "check_qt_bgcone", [vlcrc, {"expected_qt_bgcone": 0}], {}
    rows = "".join(f'<tr><td sdnum="@">{line}</td><td>1</td></tr>\n' for line in lines)
    pages = [saved(f"{code}.html", f"<table>{rows.replace('@', code)}</table>") for code in ("1033", "2057")]
    yield "compare_htmls", pages, {"ignore_sdnum": True}
    for name, skip in (("result", 1), ("gold", 0)):
        with zipfile.ZipFile(folder / f"{name}.epub", "w", zipfile.ZIP_DEFLATED) as book:
            book.writestr("META-INF/container.xml", "<container/>")
            for chapter in range(5):
                text = "".join(f"<p>{line}</p>" for line in lines[chapter::5][skip:])
                book.writestr(f"{chapter}.html", f"<html><body>{text}</body></html>")
    yield "compare_epub", [folder / "result.epub", folder / "gold.epub"], {}


def values(folder: Path, count: int) -> Checks:
    urls = [f"https://site{number}.example.com/" for number in range(count)]
    yield "is_expected_tabs", [[{"url": url} for url in urls], {"type": "url", "urls": urls[::-1]}], {}
    yield "check_include_exclude", ["\n".join(urls), {"include": urls}], {}
    nodes = "".join(f'<label name="{number}"/>' for number in range(100 * count))
    yield "check_accessibility_tree", [f"<root>{nodes}</root>", [{"selectors": ['label[name="7"]']}]], {}


FAMILIES: list[tuple[Callable[[Path, int], Checks], str, tuple[int, ...]]] = [
    (pictures, "{:,} pixels wide", (320, 1920)),
    (pdfs, "{:,} pages", (1, 20, 100)),
    (scans, "{:,} pixels wide", (400, 2560)),
    (sounds, "{:,} s", (3, 120)),
    (videos, "10 s, {:,} pixels wide", (320, 1280)),
    (texts, "{:,} lines", (50, 20_000)),
    (values, "{:,} items", (3, 100)),
]


def measure(setting: Setting) -> Iterator[Row]:
    with (
        harness.services(setting),
        osworld() if setting.peers else nullcontext() as peer,
    ):
        for checks, unit, (*sizes, largest) in FAMILIES:
            grown = largest * setting.scale
            if "wide" in unit:  # It is the area that grows, and a codec wants whole blocks.
                grown = 32 * round(largest * setting.scale**0.5 / 32)
            for size in (*sizes, grown) if setting.scale == 1 else (grown,):
                with tempfile.TemporaryDirectory() as folder:
                    for func, sides, options in checks(Path(folder), size):
                        yield compare(f"{func}, {unit.format(size)}", func, sides, options, peer)


if __name__ == "__main__":
    harness.main(measure)

"""A seeded run over LibreOffice, GIMP, Chromium, VS Code, a GTK dialog and GNOME Shell.

for stride in walkabout(desktop, steps=200, seed=1, applications=["Calc", "GIMP"]):
    desktop.step(*stride.actions)
"""

import io
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import docx
import openpyxl
import PIL.Image
import pptx

from osw.actions import click, drag, press, pyautogui, scroll, type_text
from osw.v1.step_pb2 import SettleOptions
from tests.support.office.parts import saved

WORDS = ["alder", "birch", "cedar", "damson", "elm", "fir", "ginkgo", "hazel", "ilex", "juniper"]
FOLDER = "/home/user/Documents"


@dataclass(frozen=True)
class Stride:
    """One step."""

    label: str
    actions: tuple
    opens_dialog: bool = False


def stride(label, *actions, opens_dialog=False):
    return Stride(label, actions, opens_dialog)


def phrase(chance, words):
    return " ".join(chance.choices(WORDS, k=words))


def open_workbook(desktop, scale=1):
    """Each of these opens a document and returns a part of its window's title."""
    chance, book = random.Random(0), openpyxl.Workbook()
    for sheet, rows in ((book.active, 300 * scale), (book.create_sheet("Short"), 12)):
        for row in range(1, rows + 1):
            price = round(chance.uniform(1, 99), 2)
            sheet.append([phrase(chance, 1), row, price, f"=B{row}*C{row}", phrase(chance, 1), row % 7])
    desktop.write(f"{FOLDER}/orders.xlsx", saved(book))
    desktop.open(f"{FOLDER}/orders.xlsx")
    return "orders.xlsx"


def open_document(desktop):
    chance, document = random.Random(0), docx.Document()
    for number in range(40):
        document.add_heading(f"Part {number}", 2)
        document.add_paragraph(phrase(chance, 60))
        document.add_paragraph()
    desktop.write(f"{FOLDER}/report.docx", saved(document))
    desktop.open(f"{FOLDER}/report.docx")
    return "report.docx"


def open_slides(desktop):
    chance, deck = random.Random(0), pptx.Presentation()
    for number in range(12):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text = f"Part {number}"
        slide.placeholders[1].text = "\n".join(phrase(chance, 4) for _ in range(4))
    desktop.write(f"{FOLDER}/talk.pptx", saved(deck))
    desktop.open(f"{FOLDER}/talk.pptx")
    return "talk.pptx"


def open_picture(desktop):
    picture = io.BytesIO()
    PIL.Image.radial_gradient("L").resize((800, 600)).convert("RGB").save(picture, "PNG")
    desktop.write(f"{FOLDER}/glow.png", picture.getvalue())
    desktop.launch(["gimp", f"{FOLDER}/glow.png"])
    desktop.wait_for_window("[glow]", wait=120)
    return "[glow]"


def open_notes(desktop):
    chance = random.Random(0)
    desktop.write(f"{FOLDER}/notes.txt", "\n".join(phrase(chance, 8) for _ in range(300)))
    desktop.launch(["code", f"{FOLDER}/notes.txt"])
    desktop.wait_for_window("notes.txt", wait=180)
    desktop.observe(settle=SettleOptions(min_seconds=5))  # It loads its extensions after it has opened.
    return "notes.txt"


def open_pages(desktop, scale=1):
    chance = random.Random(0)
    for page, parts in (("first", 100 * scale), ("second", 10)):
        sections = "".join(
            f"<h2 id=p{number}>Part {number}</h2><p>{phrase(chance, 40)} <a href='#p{number + 1}'>next</a>"
            f"<ul><li>{phrase(chance, 2)}<li>{phrase(chance, 3)}</ul><button>Order {number}</button>"
            for number in range(parts)
        )
        search = (
            "<div style='position:fixed;top:0;right:0'><input aria-label=Search accesskey=k autofocus></div>"
        )
        desktop.write(f"{FOLDER}/{page}.html", f"<title>Catalogue, {page}</title>{search}{sections}")
    desktop.launch(["google-chrome", *(f"file://{FOLDER}/{page}.html" for page in ("first", "second"))])
    desktop.wait_for_window("Catalogue", wait=60)
    desktop.settle()  # A new window's page moves once more.
    return "Catalogue"


def open_form(desktop, name="Form", *labels):
    desktop.write("/tmp/gtk_form.py", Path(__file__).with_name("gtk_form.py").read_bytes())
    desktop.launch(["python", "/tmp/gtk_form.py", name, *labels])
    desktop.wait_for_window(name, strict=True, wait=60)
    return name


def start_libreoffice_with_real_timers(desktop):
    """Start a LibreOffice whose timers cannot be skipped. Documents then open in it."""
    desktop.launch(["env", "OSW_REAL_TIMERS=1", "soffice", "--nodefault"])
    assert desktop.settle(120)


def scrolling(chance, x=900, y=600):
    return [stride("scroll", scroll(x, y, down=chance.choice([-5, -2, 1, 3, 8])))]


def menu(*keys):
    return [stride("open a menu", press(*keys)), stride("close it", press("escape"))]


def dialog(*keys):
    return [stride("open a dialog", press(*keys), opens_dialog=True), stride("close it", press("escape"))]


def low(desktop):
    """A height that is still within a document, also on a small screen."""
    return min(800, desktop.info().screen.height - 100)


def calc_scenes(chance, desktop):
    cell = click(chance.randrange(150, 900), chance.randrange(260, low(desktop)))
    return [
        [stride("pick a cell", cell), stride("enter a number", type_text(f"{chance.randrange(999)}\n"))],
        [stride("start a word", cell, type_text(chance.choice(WORDS))), stride("enter it", press("enter"))],
        [stride("enter a formula", cell, type_text("=SUM(B1:B9)\n")), stride("undo", press("ctrl+z"))],
        [stride("select", cell, press("shift+down", count=3)), stride("fill down", press("ctrl+d"))],
        scrolling(chance),
        [stride("next sheet", press("ctrl+pagedown")), stride("first sheet", press("ctrl+pageup"))],
        menu("alt+o"),
        dialog("ctrl+1"),
    ]


def writer_scenes(chance, desktop):
    return [
        [stride("type", click(900, chance.randrange(400, low(desktop))), type_text(phrase(chance, 6)))],
        [stride("new paragraph", press("enter")), stride("embolden", press("ctrl+b"), type_text("bold "))],
        scrolling(chance),
        [stride("turn the page", press(chance.choice(["pagedown", "pageup"])))],
        menu("alt+i"),
        dialog("ctrl+h"),
    ]


def impress_scenes(chance, desktop):
    leave = stride("leave the text", press("escape"), press("escape"))
    return [
        [stride("pick a slide", click(190, chance.randrange(250, low(desktop))))],
        [stride("in a box, click", click(500, 420)), stride("in a box, type", type_text("elm ")), leave],
        [
            stride("in a box, select a word", click(450, 490, count=2)),
            stride("in a box, embolden", press("ctrl+b")),
            leave,
        ],
        [stride("new slide", press("ctrl+m")), stride("undo", press("ctrl+z"))],
        menu("alt+o"),
        dialog("ctrl+h"),
    ]


def gimp_scenes(chance, desktop):
    start, end = ((chance.randrange(800, 1200), chance.randrange(400, 700)) for _ in range(2))
    return [
        [stride("take the pencil", press("n")), stride("draw", drag(start, end))],
        [stride("zoom in", press("+")), stride("zoom out", press("-"))],
        [stride("fill", press("ctrl+,")), stride("undo", press("ctrl+z"))],
        [stride("copy the layer", press("ctrl+shift+d")), stride("undo", press("ctrl+z"))],
        [
            stride("open the preferences", press("alt+e"), press("up", count=5), press("enter")),
            *(stride("turn their page", press("down")) for _ in range(2)),
            stride("close them", press("escape")),
        ],
        menu("alt+c"),
        dialog("ctrl+n"),
    ]


def code_scenes(chance, desktop):
    return [
        [stride("type", press("ctrl+end"), type_text(f" {chance.randrange(999)}\n"))],
        [stride("turn the page", press(chance.choice(["pagedown", "pageup"])))],
        [stride("toggle the side bar", press("ctrl+b"))],
        [
            stride("open the commands", press("ctrl+shift+p"), opens_dialog=True),
            stride("filter them", type_text("toggle")),
            stride("close them", press("escape")),
        ],
        dialog("ctrl+h"),
    ]


def shell_scenes(chance, desktop):
    width, close = desktop.info().screen.width, stride("close it", press("escape"))
    overview = stride("open the overview", press("win"))
    search = stride("search", type_text(chance.choice(["calc", "term", "files", "sound"])))
    return [
        [overview, close],
        [overview, search, stride("clear the search", press("escape")), close],
        [stride("open the system menu", click(width - 30, 13)), close],
        [stride("open the calendar", click(width // 2, 13)), close],
        [stride("show the applications", press("win+a")), stride("hide them", press("win"))],
        dialog("alt+f2"),
    ]


def chromium_scenes(chance, desktop):
    return [
        [stride("focus the field", press("alt+k")), stride("type", type_text(phrase(chance, 1)))],
        scrolling(chance),
        scrolling(chance) + scrolling(chance),
        [stride("switch tabs", press("ctrl+tab"))],
        menu("alt+f"),
        dialog("ctrl+o"),
    ]


def form_scenes(chance, desktop):
    box = desktop.wait_for_window("Form", strict=True).box
    title_bar, screen = (box.x + 150, box.y - 10), desktop.info().screen
    right, bottom = min(1300, screen.width - 400), min(500, screen.height - 400)
    return [
        [stride("type", press("alt+n"), type_text(phrase(chance, 2))), stride("tick", press("alt+g"))],
        [stride("show the list", press("alt+l")), *scrolling(chance, box.x + 200, box.y + 250)],
        [stride("show the scale", press("alt+s"))],
        [stride("move", drag(title_bar, (chance.randrange(300, right), chance.randrange(60, bottom))))],
        dialog("alt+a"),
    ]


APPLICATIONS = {
    "Calc": (open_workbook, calc_scenes),
    "Writer": (open_document, writer_scenes),
    "Impress": (open_slides, impress_scenes),
    "GIMP": (open_picture, gimp_scenes),
    "Chromium": (open_pages, chromium_scenes),
    "VS Code": (open_notes, code_scenes),
    "GTK": (open_form, form_scenes),
    "GNOME Shell": (lambda desktop: None, shell_scenes),
}
OFFICE = ("Calc", "Writer", "Impress")


def walkabout(desktop, steps, seed, applications=("Calc", "Writer", "Chromium", "GTK")) -> Iterator[Stride]:
    """Open the applications' documents, then give the steps. Perform each before asking for the next."""
    titles = {name: APPLICATIONS[name][0](desktop) for name in applications}
    desktop.settle()
    return islice(_strides(desktop, titles, random.Random(seed)), steps)


def _strides(desktop, titles, chance):
    while True:
        for name, title in titles.items():
            if title:
                raising = f"import subprocess; subprocess.run(['wmctrl', '-a', {title!r}])"
                yield stride(f"{name}: raise the window", pyautogui(raising))
            scenes = APPLICATIONS[name][1]
            count = len(scenes(chance, desktop))
            for index in chance.sample(range(count), 3):
                for each in scenes(chance, desktop)[index]:
                    yield Stride(f"{name}: {each.label}", each.actions, each.opens_dialog)

"""A seeded run over Calc, Writer, Chromium and a GTK dialog.

for stride in walkabout(desktop, steps=200, seed=1):
    desktop.step(*stride.actions)
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import docx
import openpyxl

from osw.actions import click, drag, press, pyautogui, scroll, type_text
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
    cell = click(chance.randrange(150, 900), chance.randrange(250, low(desktop)))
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
    "Chromium": (open_pages, chromium_scenes),
    "GTK": (open_form, form_scenes),
}


def walkabout(desktop, steps, seed) -> Iterator[Stride]:
    """Open the documents, then give the steps. Perform each before asking for the next."""
    titles = {name: start(desktop) for name, (start, _) in APPLICATIONS.items()}
    desktop.settle()
    return islice(_strides(desktop, titles, random.Random(seed)), steps)


def _strides(desktop, titles, chance):
    while True:
        for name, (_, scenes) in APPLICATIONS.items():
            raising = f"import subprocess; subprocess.run(['wmctrl', '-a', {titles[name]!r}])"
            yield stride(f"{name}: raise the window", pyautogui(raising))
            count = len(scenes(chance, desktop))
            for index in chance.sample(range(count), 3):
                for each in scenes(chance, desktop)[index]:
                    yield Stride(f"{name}: {each.label}", each.actions, each.opens_dialog)

"""Typing, and a batch of clicks that each wait for the one before, on a Calc workbook."""

from collections.abc import Iterator

import openpyxl

from benchmarks.harness import Row, Setting, main, median_ms, services
from osw import actions
from osw.actions import Action
from osw.client.guest import Guest
from tests.support.office.parts import saved

RUNS = 3
TEXTS = {"Latin": "The quick brown fox. " * 50, "CJK": "".join(map(chr, range(0x4E00, 0x4E00 + 300)))}


def _show_workbook(desktop: Guest) -> None:
    book = openpyxl.Workbook()
    for row in range(50):
        book.worksheets[0].append([row * column for column in range(10)])
    desktop.write("book.xlsx", saved(book))
    desktop.open("book.xlsx")
    desktop.settle()


def _timed(desktop: Guest, *batch: Action) -> float:
    return median_ms(lambda: desktop.act(*batch), RUNS, before=desktop.settle)


def measure(setting: Setting) -> Iterator[Row]:
    with services(setting) as client:
        desktop = client.desktop()
        _show_workbook(desktop)
        clicks = [actions.click(x, y) for y in (300, 400, 500) for x in (300, 500, 700)]
        yield Row("click in a batch", "client", f"{_timed(desktop, *clicks) / len(clicks):.4g} ms")
        for name, text in TEXTS.items():
            seconds = _timed(desktop, actions.type_text(text), actions.press("escape")) / 1000
            yield Row(f"typing, {name}", "client", f"{len(text) / seconds:.0f} characters a second")


if __name__ == "__main__":
    main(measure)

"""A click that is not settled, as a typed action and as pyautogui source, on a Calc workbook."""

import itertools
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

import openpyxl
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

import osw
from benchmarks import peers
from benchmarks.harness import Row, Setting, ctl, faster, main, median_ms, services
from osw import actions
from osw.guest import Guest
from osw.v1.input_pb2 import ActRequest
from osw.v1.input_pb2_grpc import InputServiceStub
from tests.support.office.parts import saved

RUNS = 40
# OSWorld's method: a new interpreter for each action. The first statement takes our hook out of it.
STAND_IN = "import sys; del sys.meta_path[0]; import pyautogui, time; pyautogui.FAILSAFE = False; "
# Cells far enough apart that no two clicks make a double click.
_cells = itertools.cycle((x, y) for y in (300, 400, 500) for x in (300, 500, 700))


def _source() -> str:
    return f"pyautogui.click{next(_cells)}"


def _show_workbook(desktop: Guest) -> None:
    book = openpyxl.Workbook()
    for row in range(50):
        book.worksheets[0].append([row * column for column in range(10)])
    desktop.write("book.xlsx", saved(book))
    desktop.open("book.xlsx")
    desktop.settle()


def _let_calc_draw() -> None:
    time.sleep(0.025)


def _timed(desktop: Guest, call: Callable[[], object], runs: int = RUNS) -> float:
    desktop.settle()
    return median_ms(call, runs, before=_let_calc_draw)


def _peer_ms(desktop: Guest) -> float:
    with peers.computer_server(desktop) as call:
        call("get_screen_size")
        desktop.settle()
        runs = []
        for x, y in itertools.islice(_cells, RUNS):
            _let_calc_draw()
            runs.append(call("left_click", x=x, y=y))
    if not all(result["success"] for _, result in runs):
        raise RuntimeError(f"cua-computer-server did not click: {runs[-1][1]}")
    return statistics.median(milliseconds for milliseconds, _ in runs)


def measure(setting: Setting) -> Iterator[Row]:
    with services(setting), osw.DesktopEnv(screen_size=setting.screen) as env:
        desktop = env.desktop
        _show_workbook(desktop)
        timed, stub = partial(_timed, desktop), desktop.channel.stub(InputServiceStub)

        stand_in = timed(lambda: desktop.run(["python", "-c", STAND_IN + _source()]), 10)
        for interface, call in {
            "stubs": lambda: stub.Act(ActRequest(actions=[{"pyautogui": _source()}])),
            "client": lambda: desktop.act(actions.pyautogui(_source())),
            "DesktopEnv.controller": lambda: env.controller.execute_python_command(_source()),
        }.items():
            yield faster("click as source", interface, timed(call), "the stand-in for OSWorld", stand_in, 30)

        def typed() -> dict[str, int]:
            return dict(zip("xy", next(_cells), strict=True))

        peer = _peer_ms(desktop) if setting.peers else None
        for interface, call in {
            "stubs": lambda: stub.Act(ActRequest(actions=[{"click": {"position": typed()}}])),
            "client": lambda: desktop.act(actions.click(**typed())),
            "DesktopEnv.controller": lambda: env.controller.execute_action(
                {"action_type": "CLICK", **typed()}
            ),
        }.items():
            if peer:
                yield faster("typed click", interface, timed(call), "cua-computer-server", peer, 0.5)
            else:
                yield Row("typed click", interface, f"{timed(call):.4g} ms")

        # Where a typed click's time goes.
        health = partial(desktop.channel.stub(HealthStub).Check, HealthCheckRequest())
        for part, call in {
            "a call that the host controller answers": health,
            "an empty batch, through both hops": desktop.act,
        }.items():
            yield Row(part, "client", f"{timed(call):.4g} ms")

        for name, text in {
            "Latin": "The quick brown fox. " * 50,
            "CJK": "".join(map(chr, range(0x4E00, 0x4E00 + 300))),
        }.items():
            batch = (actions.type_text(text), actions.press("escape"))
            milliseconds = timed(partial(desktop.act, *batch), 3)
            yield Row(
                f"typing, {name}", "client", f"{len(text) / milliseconds * 1000:.0f} characters a second"
            )

    with services(setting) as client:
        _show_workbook(client.desktop())
        for operation, words in {
            "click as source": lambda: ["pyautogui", _source()],
            "typed click": lambda: ["click", *next(_cells)],
        }.items():
            milliseconds = median_ms(lambda words=words: ctl("act", *words(), "--no-settle"), 10)
            yield Row(operation, "osw-ctl", f"{milliseconds:.4g} ms, with the start of Python")


if __name__ == "__main__":
    main(measure)

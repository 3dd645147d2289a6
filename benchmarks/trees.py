"""Accessibility trees, beside the stand-in for OSWorld and cua-driver. Our times include making the XML."""

import importlib
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle

import osw
from benchmarks import harness, peers
from benchmarks.harness import Row, Setting
from benchmarks.photograph import photograph
from osw import actions
from osw.tree import to_xml, xml
from osw.v1.accessibility_pb2 import GetTreeRequest, TreeOptions
from osw.v1.accessibility_pb2_grpc import AccessibilityServiceStub
from osw.v1.input_pb2 import Action
from tests.support import walkabout
from tests.support.trees import pyatspi_walks

RUNS = 7
STAND_IN = "OSWorld stand-in"


def office_window(desktop: osw.Desktop, setting: Setting) -> Iterator[Action]:
    """Each scene opens its window, and gives edits to make in it."""
    walkabout.open_workbook(desktop, setting.scale)
    desktop.step(actions.click(260, 300))  # Among the prices, on which formulas depend.
    return (actions.type_text(f"{number}\n") for number in cycle(range(11, 99)))


def web_page(desktop: osw.Desktop, setting: Setting) -> Iterator[Action]:
    walkabout.open_pages(desktop, setting.scale)
    return cycle([actions.type_text("a"), actions.press("backspace")])


def picture(desktop: osw.Desktop, setting: Setting) -> Iterator[Action]:
    photograph(desktop, setting)
    return cycle([actions.scroll(600, 500, down=1)])


def forget() -> None:
    """Empty the caches of the XML's renderer, as they are for a first read."""
    importlib.reload(xml)


def compare(scene: str, env: osw.DesktopEnv, edits: Iterator[Action], setting: Setting) -> Iterator[Row]:
    desktop = env.desktop
    stub = desktop.channel.stub(AccessibilityServiceStub)

    def ms(call: Callable[[], object], before: Callable[[], object]) -> float:
        return harness.median_ms(call, RUNS, before)

    def edit() -> None:
        desktop.step(next(edits))

    forget()
    began = time.perf_counter()
    env.controller.get_accessibility_tree()
    very_first = 1000 * (time.perf_counter() - began)
    anew = GetTreeRequest(options=TreeOptions(fresh=True))
    first = {
        "stubs": ms(lambda: to_xml(stub.GetTree(anew).tree), forget),
        "client": ms(lambda: to_xml(desktop.tree(fresh=True)), forget),
        "DesktopEnv, starting the reader": very_first,
    }
    edited = {
        "stubs": ms(lambda: to_xml(stub.GetTree(GetTreeRequest()).tree), edit),
        "client": ms(lambda: to_xml(desktop.tree()), edit),
        "DesktopEnv": ms(env.controller.get_accessibility_tree, edit),
    }
    command = ms(lambda: harness.ctl("tree", "--desktop", desktop.name, "--format", "xml"), edit)
    turns = cycle([3, -3])
    scrolled = ms(desktop.tree, lambda: desktop.step(actions.scroll(900, 600, down=next(turns))))
    full = ms(lambda: to_xml(desktop.tree(full=True)), forget)
    stand_in = 1000 * statistics.median(walk["seconds"] for walk in pyatspi_walks(desktop, 3))

    for operation, times, ratio in (("first read", first, 15), ("after one edit", edited, 100)):
        for interface, ours in times.items():
            yield harness.faster(f"{scene}: tree, {operation}", interface, ours, STAND_IN, stand_in, ratio)
    yield Row(f"{scene}: tree, after one edit", "osw-ctl", f"{command:.4g} ms, Python's start included")
    yield Row(
        f"{scene}: tree, after a scroll", "client", f"{scrolled:.4g} ms, {len(desktop.tree().nodes)} nodes"
    )
    yield Row(f"{scene}: full tree", "client", f"{full:.4g} ms, {len(desktop.tree(full=True).nodes)} nodes")
    if setting.peers:
        peer = cua_driver_ms(desktop)
        for operation, ours in (("first read", first["client"]), ("after one edit", edited["client"])):
            measured = (
                f"{ours:.4g} ms, {peer / ours:.1f}x cua-driver ({peer:.4g} ms, without a sheet's cells)"
            )
            yield Row(f"{scene}: tree, {operation}", "client", measured)


def cua_driver_ms(desktop: osw.Desktop) -> float:
    window = next(window for window in desktop.windows() if window.active)
    times = []
    with peers.cua_driver(desktop) as call:
        for _ in range(RUNS + 1):
            took, result = call(
                "get_window_state", pid=window.pid, window_id=window.id, include_screenshot=False
            )
            if result.get("isError"):
                raise RuntimeError(f"cua-driver gave no tree: {result}")
            times.append(took)
    return statistics.median(times[1:])


def measure(setting: Setting) -> Iterable[Row]:
    scenes = {"office window": office_window, "web page": web_page, "photograph": picture}
    with harness.services(setting):
        for scene, show in scenes.items():
            with osw.DesktopEnv(screen_size=setting.screen) as env:
                edits = show(env.desktop, setting)
                env.desktop.settle(60)
                yield from compare(scene, env, edits, setting)


if __name__ == "__main__":
    harness.main(measure)

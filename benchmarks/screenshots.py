"""Screenshots of a changed screen, beside the stand-in for OSWorld and the cua programs."""

import base64
import io
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import PIL.Image

import osw
from benchmarks import harness, peers
from benchmarks.harness import Row, Setting
from benchmarks.photograph import photograph
from osw import actions, images
from osw.images import image_options
from osw.v1.screen_pb2 import ScreenshotRequest
from osw.v1.screen_pb2_grpc import ScreenServiceStub
from osw.v1.step_pb2 import SettleOptions
from tests.support import scenes, walkabout

RUNS = 15
QUALITY = 80
_REPAINT = SettleOptions(min_seconds=0.15, max_seconds=0.01)


def office_window(desktop: osw.Desktop, setting: Setting) -> None:
    walkabout.open_workbook(desktop)


def web_page(desktop: osw.Desktop, setting: Setting) -> None:
    scenes.show_page(desktop, scenes.article())


def compare(scene: str, env: osw.DesktopEnv, setting: Setting) -> Iterator[Row]:
    desktop, turns = env.desktop, cycle([5, -5])

    def change() -> None:
        desktop.step(actions.scroll(600, 500, down=next(turns)), settle=_REPAINT)

    def ours(call: Callable[[], object]) -> Callable[[], float]:
        def timed() -> float:
            began = time.perf_counter()
            call()
            return 1000 * (time.perf_counter() - began)

        return timed

    stub = desktop.channel.stub(ScreenServiceStub)
    jpeg, scaled = image_options("jpeg", quality=QUALITY), image_options(size=(1280, 0))
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "screen.png"
        stand_in = stack.enter_context(peers.osworld_stand_in(desktop))
        timers = {
            "stubs": ours(lambda: stub.Screenshot(ScreenshotRequest())),
            "client": ours(desktop.screenshot),
            "DesktopEnv": ours(env.controller.get_screenshot),
            "osw-ctl": ours(lambda: harness.ctl("screenshot", "--desktop", desktop.name, "-o", file)),
            "JPEG": ours(lambda: desktop.screenshot(jpeg)),
            "raw": ours(lambda: desktop.screenshot(image_options("raw"))),
            "PNG scaled to 1280": ours(lambda: desktop.screenshot(scaled)),
            "stand-in": lambda: stand_in()[0],
        }
        if setting.peers:
            driver = stack.enter_context(peers.cua_driver(desktop))
            server = stack.enter_context(peers.computer_server(desktop))
            timers["cua-driver"] = lambda: driver("get_desktop_state")[0]
            timers["cua-computer-server"] = lambda: server("screenshot", format="jpeg", quality=QUALITY)[0]
        # They take turns, so that a busy moment on the machine falls on all alike.
        times: dict[str, list[float]] = {name: [] for name in timers}
        for _ in range(RUNS + 1):
            for name, timer in timers.items():
                change()
                times[name].append(timer())
        ms = {name: statistics.median(each[1:]) for name, each in times.items()}
        desktop.settle()
        plain = base64.b64decode(stand_in()[1])
        png = desktop.screenshot(image_options(cursor=False))

    for interface in ("stubs", "client", "DesktopEnv"):
        yield harness.faster(f"{scene}: PNG", interface, ms[interface], "OSWorld stand-in", ms["stand-in"], 8)
    yield Row(f"{scene}: PNG", "osw-ctl", f"{ms['osw-ctl']:.4g} ms, Python's start included")
    if setting.peers:
        yield harness.faster(f"{scene}: PNG", "client", ms["client"], "cua-driver", ms["cua-driver"], 5)
    jpeg_time = f"{ms['JPEG']:.4g} ms"
    if setting.peers:
        jpeg_time += f", {ms['cua-computer-server'] / ms['JPEG']:.1f}x cua-computer-server"
    yield Row(f"{scene}: JPEG", "client", jpeg_time)
    for name in ("raw", "PNG scaled to 1280"):
        yield harness.at_most(f"{scene}: {name}", "client", ms[name] / ms["client"], 1.5, "x a PNG's time")
    yield harness.at_most(f"{scene}: PNG bytes", "client", len(png.data) / len(plain), 1.3, "x Pillow's")
    same = images.decode(png).tobytes() == PIL.Image.open(io.BytesIO(plain)).tobytes()
    yield Row(f"{scene}: pixels", "client", "identical" if same else "different", "as a plain grab", same)


def measure(setting: Setting) -> Iterable[Row]:
    with harness.services(setting):
        for show in (office_window, web_page, photograph):
            with osw.DesktopEnv(screen_size=setting.screen) as env:
                show(env.desktop, setting)
                env.desktop.settle(60)
                yield from compare(show.__name__.replace("_", " "), env, setting)


if __name__ == "__main__":
    harness.main(measure)

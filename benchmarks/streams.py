"""Frame streams: their rate on a scrolling page, their silence on a still one, their bytes while typing."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TypeVar

import osw
from benchmarks import harness
from benchmarks.harness import Row, Setting
from osw import actions, images
from osw.errors import CancelledError, DeadlineError
from osw.frames import reassemble, watch_encoded, watch_frames
from osw.images import image_options
from osw.scope import Scope
from osw.v1.screen_pb2 import WatchFramesRequest, WatchFramesResponse
from osw.v1.screen_pb2_grpc import ScreenServiceStub
from osw.v1.step_pb2 import SettleOptions
from tests.support import scenes, walkabout

T = TypeVar("T")

SECONDS = 5
_SCROLL_ON_A_KEY = """<script>
let on = false
onkeydown = () => on = !on
const tick = () => { if (on) scrollBy(0, 8); requestAnimationFrame(tick) }
tick()
</script>"""


def during(seconds: float, stream: Iterable[T]) -> Iterator[T]:
    with suppress(DeadlineError), osw.time_limit(seconds):
        yield from stream


def rate(stream: Iterable[object]) -> float:
    times = [time.monotonic() for _ in during(SECONDS, stream)][2:]
    return (len(times) - 1) / (times[-1] - times[0])


def page(desktop: osw.Desktop) -> Iterator[Row]:
    scenes.show_page(desktop, scenes.article(400) + _SCROLL_ON_A_KEY)
    desktop.settle(20)
    later = sum(1 for _ in during(SECONDS, watch_frames(desktop))) - 1
    yield harness.at_most(f"a still page, for {SECONDS} s", "client", later, 0, "frames after the first")
    desktop.act(actions.press("a"))
    stub = desktop.channel.stub(ScreenServiceStub)
    for kind in ("png", "jpeg"):
        options = image_options(kind)
        for interface, stream in (
            ("stubs", stub.WatchFrames(WatchFramesRequest(options=options, deltas=True))),
            ("client, decoded", watch_frames(desktop, options)),
        ):
            fps = rate(stream)
            yield Row(f"a scrolling page, {kind}", interface, f"{fps:.1f} frames/s", "30", round(fps) >= 30)
    fps = (
        len(harness.ctl("watch", "--desktop", desktop.name, "--timeout", SECONDS).splitlines()[1:]) / SECONDS
    )
    yield Row("a scrolling page, png", "osw-ctl", f"{fps:.1f} frames/s", "30", round(fps) >= 30)


def typing(desktop: osw.Desktop) -> Iterator[Row]:
    walkabout.open_document(desktop)
    desktop.step(actions.click(900, 500))
    options = image_options(cursor=False)
    watching = Scope()

    def collect(deltas: bool) -> list[WatchFramesResponse]:
        messages: list[WatchFramesResponse] = []
        with suppress(CancelledError), watching.entered():
            messages.extend(watch_encoded(desktop, options, deltas=deltas))
        return messages

    with ThreadPoolExecutor() as pool:
        wholes, deltas = pool.submit(collect, False), pool.submit(collect, True)
        try:
            for letter in "The quick brown fox jumps over the lazy dog, twice. " * 2:
                desktop.act(actions.type_text(letter), actions.wait(0.08))
            # A menu stops the caret, so the last frame stays the last.
            desktop.step(actions.press("alt+f"), settle=SettleOptions(min_seconds=3))
        finally:
            watching.cancel()
    whole_bytes, delta_bytes = (
        sum(frame.ByteSize() for frame in each.result()[1:]) for each in (wholes, deltas)
    )
    share = 100 * delta_bytes / whole_bytes
    yield harness.at_most("typing in Writer", "client", share, 5, "% of the bytes of whole frames")
    (frame,) = deque(reassemble(deltas.result()), maxlen=1)
    same = frame.picture.tobytes() == images.decode(desktop.screenshot(options)).tobytes()
    operation = f"{len(deltas.result())} frames reassembled"
    yield Row(operation, "client", "identical" if same else "different", "as a screenshot", same)


def measure(setting: Setting) -> Iterable[Row]:
    with harness.services(setting) as client:
        for scene in (page, typing):
            with client.lease() as desktop:
                yield from scene(desktop)


if __name__ == "__main__":
    harness.main(measure)

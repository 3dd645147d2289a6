"""Frame streams and recordings of a real desktop."""

import json
import subprocess
import time
from contextlib import ExitStack, closing, suppress

import av
import PIL.Image
import pytest

import osw
from osw import actions
from osw.errors import InvalidArgumentError, LimitError, PreconditionError
from osw.frames import watch_encoded, watch_frames
from osw.images import image_options
from osw.recording import start_recording, stop_recording
from osw.scope import wait_for
from osw.tree.stream import watch_tree
from osw.v1.screen_pb2 import WatchFramesRequest
from osw.v1.screen_pb2_grpc import ScreenServiceStub
from tests.support import scenes
from tests.support.scenes import picture_of

COLOURS_BY_KEY = """
reds = iter(range(1, 256))
paint(0, 0, 200)
on_key(lambda: paint(next(reds), 0, 200))
"""


def colours(picture):
    return {colour for _, colour in picture.getcolors(2**24)}


def test_a_still_screen_sends_only_the_key_frame(desktop):
    assert desktop.settle(60)
    with closing(desktop.channel.stub(ScreenServiceStub).WatchFrames(WatchFramesRequest())) as stream:
        first = next(stream)
        desktop.act(actions.wait(2))
        still_until = time.time()
        desktop.act(actions.move(300, 300))
        assert next(stream).capture_time > still_until
    assert (first.key_frame, first.sequence) == (True, 1)
    assert abs(first.capture_time - time.time()) < 60


@pytest.mark.parametrize(
    "options", [{}, {"format": "raw", "region": (300, 200, 1200, 700), "size": (700, 0)}]
)
def test_reassembled_frames_equal_screenshots(desktop, options):
    scenes.show(desktop, COLOURS_BY_KEY)
    assert desktop.settle(60)
    with osw.time_limit(120), closing(watch_frames(desktop, image_options(**options))) as frames:
        assert next(frames).key_frame
        for number, action in enumerate([actions.press("a"), actions.move(400, 300), actions.press("b")], 2):
            desktop.step(action)
            frame = next(frames)
            assert (frame.key_frame, frame.sequence) == (False, number)
            assert frame.picture.tobytes() == picture_of(desktop, **options).tobytes()


def test_typing_sends_a_small_share_of_the_bytes_of_whole_frames(desktop):
    scenes.show_editor(desktop)
    with closing(watch_encoded(desktop, deltas=True)) as deltas, closing(watch_encoded(desktop)) as wholes:
        sent = {deltas: 0, wholes: 0}
        next(deltas), next(wholes)
        for letter in "hello":
            desktop.step(actions.type_text(letter))
            for stream in sent:
                sent[stream] += next(stream).ByteSize()
    assert sent[deltas] < 0.05 * sent[wholes]


def test_a_slow_reader_skips_to_the_newest_state_and_delays_nobody(desktop):
    scenes.show(desktop, COLOURS_BY_KEY)
    assert desktop.settle(60)
    # This one never asks and never reads: a few raw frames fill every buffer on its way.
    stuck = desktop.channel.stub(ScreenServiceStub).WatchFrames(
        WatchFramesRequest(options=image_options("raw"))
    )
    with closing(stuck), closing(watch_frames(desktop)) as slow, closing(watch_frames(desktop)) as quick:
        next(stuck), next(slow), next(quick)
        for red in range(1, 11):
            desktop.act(actions.press("a"))
            assert any((red, 0, 200) in colours(frame.picture) for frame in quick)
        frame = next(slow)
        assert frame.sequence == 2
        assert (10, 0, 200) in colours(frame.picture)


def test_a_stream_carries_on_after_a_new_resolution_and_a_revert(desktop):
    with osw.time_limit(120), closing(watch_frames(desktop)) as frames:
        first = next(frames)
        scenes.resize_screen(desktop, 1280, 720)
        resized = next(frames)
        assert (resized.key_frame, resized.picture.size, resized.epoch) == (True, (1280, 720), first.epoch)
        desktop.revert("init_state")
        reverted = next(frames)
        assert (reverted.key_frame, reverted.picture.size) == (True, (1920, 1080))
        assert reverted.epoch > first.epoch
        desktop.act(actions.move(300, 300))
        assert next(frames).sequence == 2


def test_frame_and_tree_streams_share_one_limit(desktop):
    def tree_is_served():
        with suppress(LimitError), closing(watch_tree(desktop.channel)) as trees:
            return bool(next(trees))

    with ExitStack() as streams:
        for _ in range(64):
            next(streams.enter_context(closing(watch_frames(desktop, image_options(region=(0, 0, 8, 8))))))
        with pytest.raises(LimitError, match="64 frame and tree streams"):
            next(watch_frames(desktop))
        assert not tree_is_served()
    assert wait_for(tree_is_served, 60)


def test_too_high_a_rate_is_refused(desktop):
    with pytest.raises(InvalidArgumentError, match="at most 60"):
        next(watch_frames(desktop, max_fps=1000))


def test_the_command_reports_and_saves_frames(ctl, tmp_path):
    ctl("act", "move", 100, 100)
    with ctl.start("watch", "--json", "--count", 2, "--out", tmp_path, stdout=subprocess.PIPE) as watcher:
        first = json.loads(watcher.stdout.readline())
        ctl("act", "move", 500, 400)
        second = json.loads(watcher.stdout.readline())
    assert (watcher.returncode, first["sequence"], second["sequence"]) == (0, 1, 2)
    assert sorted(map(str, tmp_path.iterdir())) == [first["path"], second["path"]]
    with PIL.Image.open(second["path"]) as picture:
        assert picture.size == (1920, 1080)


def test_the_command_follows_the_tree(ctl):
    assert "whole tree" in ctl("watch", "--tree", "--count", 1).stdout


def test_a_recording_shows_what_happened_for_as_long_as_it_took(desktop, tmp_path):
    scenes.show(desktop, "paint(0, 0, 250); window.fullscreen(); on_key(lambda: paint(250, 0, 0))")
    assert desktop.settle(60)
    start_recording(desktop)
    assert desktop.step(actions.wait(1), actions.press("a"), actions.wait(1)).observation.settled
    stop_recording(desktop, tmp_path / "video.mp4")
    with av.open(tmp_path / "video.mp4") as video:
        frames = list(video.decode(video=0))
    first, last = (frame.to_image().getpixel((300, 300)) for frame in (frames[0], frames[-1]))
    assert first == pytest.approx((0, 0, 250), abs=10)
    assert last == pytest.approx((250, 0, 0), abs=10)
    assert frames[-1].time > 1

    with pytest.raises(PreconditionError, match="Nothing is being recorded"):
        stop_recording(desktop, tmp_path / "none.mp4")
    assert [path.name for path in tmp_path.iterdir()] == ["video.mp4"]

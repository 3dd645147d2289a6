"""MP4 video of the screen."""

import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import closing, suppress

from osw.errors import CancelledError, DeadlineError, OswError, PreconditionError
from osw.rpc import CHUNK_BYTES
from osw.scope import Scope, wait_for
from osw.v1.screen_pb2 import ImageOptions
from osw_guest import processes
from osw_guest.screen.frames import frames
from osw_guest.screen.grabber import ScreenGrabber
from osw_guest.screen.pixels import Pixels, scale
from osw_guest.threads import background
from osw_guest.x11.damage import watching

DEFAULT_FPS = 15
MAX_BYTES = 2**30
_FINISH_SECONDS = 120
_ENDED_BY_SIGNAL = 255  # When a signal asks ffmpeg to end, it still writes a complete file.


class Recorder:
    """One recording at a time."""

    def __init__(self, grabber: ScreenGrabber) -> None:
        self._grabber = grabber
        self._lock = threading.Lock()
        self._recording: _Recording | None = None

    def start(self, fps: int) -> None:
        if earlier := self._replace(_Recording(self._grabber, fps or DEFAULT_FPS)):
            earlier.close()

    def stop(self) -> Iterator[bytes]:
        recording = self._replace(None)
        if not recording:
            raise PreconditionError("Nothing is being recorded (a revert ends a recording); start one first.")
        with closing(recording):
            yield from recording.finish()

    def _replace(self, recording: "_Recording | None") -> "_Recording | None":
        with self._lock:
            earlier, self._recording = self._recording, recording
        return earlier


class _Recording:
    """Hands ffmpeg a frame only when the screen changes, so a still screen costs nothing."""

    def __init__(self, grabber: ScreenGrabber, fps: int) -> None:
        self._grabber = grabber
        region = grabber.capture().region
        self._size = region.width, region.height
        # The files have no names, so that neither a task nor an agent comes across them.
        self._video, self._log = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self._ffmpeg = subprocess.Popen(
                _command(*self._size, f"/dev/fd/{self._video.fileno()}"),
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[self._video.fileno()],
                start_new_session=True,
            )
        except FileNotFoundError:
            raise PreconditionError("Recording needs ffmpeg; install it in the desktop.") from None
        except OSError as error:
            raise processes.start_error("ffmpeg", error) from None
        self._scope = Scope()
        self._feeder = background.submit(self._feed, fps)

    def finish(self) -> Iterator[bytes]:
        self._scope.cancel()
        if not wait_for(lambda: self._ffmpeg.poll() is not None, _FINISH_SECONDS):
            raise DeadlineError(
                "ffmpeg did not finish the recording in time; record at fewer frames a second."
            )
        if self._ffmpeg.returncode not in (0, _ENDED_BY_SIGNAL):
            self._log.seek(0)
            words = self._log.read(500).decode(errors="replace").strip() or "it was killed"
            raise PreconditionError(f"ffmpeg lost the recording ({words}); start another.")
        yield from iter(lambda: self._video.read(CHUNK_BYTES), b"")

    def close(self) -> None:
        self._scope.cancel()
        self._ffmpeg.kill()
        self._ffmpeg.wait()
        self._feeder.result()
        self._video.close()
        self._log.close()

    def _feed(self, fps: int) -> None:
        pipe = self._ffmpeg.stdin
        assert pipe

        def send(pixels: Pixels) -> None:
            pipe.write(scale(pixels, *self._size).data)  # A video has one size, whatever the screen does.
            pipe.flush()

        # If ffmpeg has stopped, `finish` says why. If the display has gone, the video ends there.
        with suppress(BrokenPipeError, OswError), pipe:
            with suppress(CancelledError), self._scope.entered(), watching() as damage:
                for frame in frames(self._grabber, damage, ImageOptions(), fps):
                    send(frame.capture.pixels)
            send(self._grabber.capture(with_cursor=True).pixels)  # A last frame extends the video to now.


def _command(width: int, height: int, output: str) -> list[str]:
    return [
        *("ffmpeg", "-loglevel", "error", "-y"),
        *("-f", "rawvideo", "-pixel_format", "bgr0", "-video_size", f"{width}x{height}"),
        *("-framerate", "100", "-use_wallclock_as_timestamps", "1", "-probesize", "32", "-i", "pipe:"),
        *("-vsync", "vfr", "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p"),
        *("-c:v", "libx264", "-preset", "ultrafast", "-threads", "1"),
        # With "osw_guest" in its command line, settling does not take ffmpeg for an application.
        *("-metadata", "comment=osw_guest", "-movflags", "+faststart"),
        *("-fs", str(MAX_BYTES), "-f", "mp4", output),
    ]

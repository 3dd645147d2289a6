"""Sound and video files, decoded by FFmpeg's libraries."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import Container, InputContainer
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray
from PIL import Image

from osw_evaluator.formats import mp3
from osw_evaluator.formats.picture import check_pixels
from osw_evaluator.formats.similarity import perceptual_hash
from osw_evaluator.formats.text import check_size
from osw_evaluator.judgement import UnreadableError

MAX_MEDIA_BYTES = 2**31
MAX_SOUND_SECONDS = 3600

# Allow only formats that hold their own data. A playlist would make FFmpeg open other files and URLs.
_CONTAINERS = "aac,ac3,aiff,asf,au,avi,flac,flv,gif,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav,wv"
# Decoding this far ahead is quicker than a seek, which goes back to a key frame.
_DECODE_AHEAD_SECONDS = 1
# Tags need not be UTF-8. PyAV 18 and older refuse such a file without this option; newer ones lack it.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if hasattr(Container, "metadata_errors") else {}


@contextmanager
def _open(path: Path, kind: str) -> Iterator[InputContainer]:
    options = {"format_whitelist": _CONTAINERS}
    try:
        with path.open("rb") as file:
            if file.peek()[8:12] == b"WAVE":
                # Otherwise FFmpeg searches seconds of plain samples for a hidden compressed stream.
                options["max_probe_packets"] = "4"
            with av.open(file, "r", options=options, **_ANY_TAGS) as media:
                yield media
    except av.FFmpegError as error:
        raise UnreadableError(path, f"is not {kind} file, or is damaged") from error


def _frames(media: InputContainer, stream: av.AudioStream | av.VideoStream) -> Iterator[Any]:
    for packet in media.demux(stream):
        # Players skip a bad packet too, such as a tag at the end of an MP3.
        with suppress(av.InvalidDataError):
            yield from packet.decode()


def read_sound(path: Path, rate: int) -> NDArray[np.float32]:
    """The samples, from -1 to 1, with all channels mixed."""
    check_size(path, MAX_MEDIA_BYTES)
    pieces, length = [], 0
    with _open(path, "a sound") as media:
        if media.format.name == "mp3":
            mp3.check_whole(path)
        # Large pieces keep the work in FFmpeg.
        resampler = av.AudioResampler("fltp", rate=rate, frame_size=2**17)
        frames = _frames(media, media.streams.audio[0]) if media.streams.audio else ()
        try:
            for frame in chain(frames, [None]):
                for piece in resampler.resample(frame):
                    pieces.append(piece.to_ndarray().mean(axis=0, dtype=np.float32))
                    length += piece.samples
                if length > MAX_SOUND_SECONDS * rate:
                    raise UnreadableError(path, f"is longer than {MAX_SOUND_SECONDS // 60} minutes")
        except ValueError as error:
            raise UnreadableError(path, f"is damaged ({error})") from None
    if not length:
        raise UnreadableError(path, "holds no sound")
    samples: NDArray[np.float32] = np.nan_to_num(np.concatenate(pieces), copy=False)
    return samples.clip(-100, 100)


@dataclass(frozen=True)
class Still:
    """What is kept of a frame: its time and a 32 x 32 grey copy."""

    seconds: float
    pixels: NDArray[np.int16]

    @cached_property
    def hash(self) -> int:
        return perceptual_hash(Image.fromarray(self.pixels.astype(np.uint8)))


@contextmanager
def open_video(path: Path) -> Iterator["Video"]:
    check_size(path, MAX_MEDIA_BYTES)
    with _open(path, "a video") as media:
        if not media.streams.video or not media.streams.video[0].codec_context:
            raise UnreadableError(path, "holds no video")
        yield Video(path, media)


class Video:
    def __init__(self, path: Path, media: InputContainer) -> None:
        self._media = media
        self._stream = stream = media.streams.video[0]
        self._shrinker = VideoReformatter()
        self._tick = float(stream.time_base or 1)
        self._start = (stream.start_time or 0) * self._tick
        check_pixels(path, stream.codec_context.width, stream.codec_context.height)
        self.seconds = (
            stream.duration * self._tick if stream.duration else (media.duration or 0) / av.time_base
        )

    def opening(self, count: int) -> list[Still]:
        """The first frames."""
        return [self._still(frame) for frame in islice(_frames(self._media, self._stream), count)]

    def around(self, moments: list[float], slack: float) -> Iterator[list[Still]]:
        """For each moment, in rising order, the frames that show within `slack` seconds of it."""
        stills: list[Still] = []
        for moment in moments:
            start, end = moment - slack, moment + slack
            if not stills or start > stills[-1].seconds + _DECODE_AHEAD_SECONDS:
                stills, frames = [], self._from(start)
            while (len(stills) < 2 or stills[-1].seconds <= end) and (frame := next(frames, None)):
                stills.append(self._still(frame))
            while len(stills) > 1 and stills[1].seconds <= start:
                del stills[0]
            is_over = len(stills) == 1 and stills[0].seconds <= start - 1
            yield [] if is_over else stills[:1] + [still for still in stills[1:] if still.seconds <= end]

    def _from(self, start: float) -> Iterator[Any]:
        """The frame that is showing at `start`, and all after it."""
        for back in (0, 15, start):
            # In some containers a seek lands after its goal.
            self._media.seek(int((self._start + max(0, start - back)) / self._tick), stream=self._stream)
            frames = _frames(self._media, self._stream)
            showing = next(frames, None)
            if showing and self._time(showing) <= start:
                break
        for frame in frames:
            if self._time(frame) > start:
                return chain([showing, frame], frames)
            showing = frame
        return iter([showing])

    def _time(self, frame: av.VideoFrame) -> float:
        return (frame.time or 0) - self._start

    def _still(self, frame: Any) -> Still:
        small = self._shrinker.reformat(frame, 32, 32, "gray", interpolation="AREA").to_ndarray()
        # A file may ask for its frames to be shown rotated.
        pixels = np.rot90(small, round(frame.rotation / 90))
        return Still(self._time(frame), pixels.astype(np.int16))

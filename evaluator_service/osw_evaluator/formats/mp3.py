"""MP3 files and their tags."""

from pathlib import Path

from mutagen import MutagenError
from mutagen.easyid3 import EasyID3
from mutagen.mp3 import MPEGInfo

from osw_evaluator.judgement import TaskError, UnreadableError


def check_whole(path: Path) -> None:
    """Raise UnreadableError if the file is shorter than its header says. Such a file would still play."""
    try:
        with path.open("rb") as file:
            stream = MPEGInfo(file)
    except MutagenError:
        return
    if path.stat().st_size < 0.9 * stream.length * stream.bitrate / 8:
        raise UnreadableError(path, "is cut short")


def read_tags(path: Path, names: list[str]) -> dict[str, str]:
    """Return the tags by name. A missing tag is empty, and several values are joined by commas."""
    for name in names:
        if name.lower() not in EasyID3.Get and ":" not in name:
            raise TaskError(f"{name!r} is no ID3 tag; use a name such as title, artist or album.")
    try:
        tags = EasyID3(path)  # type: ignore[no-untyped-call]
    except MutagenError:
        raise UnreadableError(path, "has no ID3 tags that can be read") from None
    check_whole(path)
    return {name: ",".join(tags[name]) if name in tags else "" for name in names}

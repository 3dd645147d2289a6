"""Metrics on VLC's settings and on what it plays."""

import html
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field, create_model

from osw_evaluator import Score, UnreadableError, failed, metric, passed
from osw_evaluator.formats.text import MAX_TEXT_BYTES, check_size, read_text
from osw_evaluator.formats.xml import parse_xml
from osw_evaluator.metrics.rules import Rule, brief, equal

BLACKISH = 100
_SLIDER_COLOURS = "153;210;153;20;210;20;255;199;15;245;39;29"


@dataclass(frozen=True)
class Setting:
    """An option in `vlcrc`, with the key of the rule that gives its wanted value."""

    option: str
    default: str
    rule_key: str
    about: str
    meaning: Callable[[str], str] = str


SETTINGS = {
    "check_qt_bgcone": Setting("qt-bgcone", "1", "expected_qt_bgcone", "shows its cone (1 or 0)"),
    "check_qt_max_volume": Setting("qt-max-volume", "125", "expected_qt_max_volume", "has this top volume"),
    "check_qt_minimal_view": Setting(
        "qt-minimal-view", "0", "expected_qt_minimal_view", "starts in its minimal view (1 or 0)"
    ),
    "check_play_and_exit": Setting(
        "play-and-exit", "0", "expected_play_and_exit", "exits after playing (1 or 0)"
    ),
    "check_one_instance_when_started_from_file": Setting(
        "one-instance-when-started-from-file",
        "1",
        "expected_one_instance_when_started_from_file",
        "opens all files in one instance (1 or 0)",
    ),
    "check_global_key_play_pause": Setting(
        "global-key-play-pause",
        "",
        "expected_global_key_play_pause",
        "has a global key for play and pause (1 or 0)",
        lambda key: "1" if key else "0",
    ),
    "is_vlc_recordings_folder": Setting(
        "input-record-path",
        "",
        "recording_file_path",
        "keeps recordings in this folder",
        lambda folder: folder.rstrip("/") or folder,
    ),
}


class ExactColours(Rule):
    type: Literal["match"]
    expected_qt_slider_colours: str


class DarkColours(Rule):
    type: Literal["blackish"]


class PlayingFile(Rule):
    type: Literal["file_name"]
    file_name: str


class PlayingUrl(Rule):
    type: Literal["url"]
    url: str


class Size(Rule):
    width: int
    height: int


def _option(path: Path, name: str, default: str) -> str:
    text = f"\n{read_text(path)}"
    if not re.search(r"\n(\[\w+\]|#?[\w-]+=)", text):
        raise UnreadableError(path, "holds no VLC settings")
    values: list[str] = re.findall(rf"\n{name}=(.*)", text)
    return values[-1].strip() if values else default


def _register(name: str, setting: Setting) -> None:
    def check(result: Path, rules: Any) -> Score:
        wanted = str(getattr(rules, setting.rule_key))
        found = _option(result, setting.option, setting.default)
        if wanted in (found, setting.meaning(found)):
            return passed(f"{setting.option} is {brief(found)}")
        return failed(f"{setting.option} is {brief(found)}; wanted: {wanted}")

    field: dict[str, Any] = {setting.rule_key: (int | str, ...)}
    check.__annotations__["rules"] = create_model(f"{name}_rule", __base__=Rule, **field)
    check.__name__ = name
    check.__doc__ = f"By its `vlcrc`, VLC {setting.about}, as `{setting.rule_key}` says."
    metric(check)


for _name, _setting in SETTINGS.items():
    _register(_name, _setting)


@metric
def check_qt_slider_colours(
    result: Path, rules: Annotated[ExactColours | DarkColours, Field(discriminator="type")]
) -> Score:
    """By its `vlcrc`, VLC's volume slider has the given colours, or with `type: blackish` only dark ones."""
    colours = _option(result, "qt-slider-colours", _SLIDER_COLOURS)
    if isinstance(rules, ExactColours):
        return equal("qt-slider-colours", colours, rules.expected_qt_slider_colours)
    values = [value.strip() for value in colours.rstrip(";").split(";")]
    if len(values) >= 3 and all(re.fullmatch("[0-9]{1,3}", each) and int(each) < BLACKISH for each in values):
        return passed(f"qt-slider-colours is {brief(colours)}")
    return failed(f"qt-slider-colours is {brief(colours)}; wanted: colours with every value below {BLACKISH}")


@metric
def is_vlc_playing(
    result: Path, rules: Annotated[PlayingFile | PlayingUrl, Field(discriminator="type")]
) -> Score:
    """By its `status.xml`, VLC is playing the file `file_name`, or the stream at `url`."""
    check_size(result, MAX_TEXT_BYTES)
    status = parse_xml(result, result.read_bytes())
    if (state := status.findtext("state")) != "playing":
        return failed(f"VLC's state is {brief(state)}, not 'playing'")
    meta = status.iterfind("information/category[@name='meta']/info")
    facts = {info.get("name", "").lower(): html.unescape(info.text) for info in meta if info.text}
    names = [facts[key] for key in ("filename", "url", "uri", "location", "title", "name") if key in facts]
    if isinstance(rules, PlayingFile):
        wanted = rules.file_name
        playing = bool(names) and wanted in (names[0], re.split(r"[/\\]", names[0])[-1])
    else:
        # For a stream, VLC usually reports only the last part of the address.
        wanted, address = rules.url, urlsplit(rules.url)
        last = posixpath.basename(address.path)
        playing = any(
            name in (last, unquote(last)) or f"//{address.netloc}{address.path}" in name for name in names
        )
    if playing:
        return passed(f"VLC is playing {brief(wanted)}")
    return failed(f"VLC is playing {brief(names[0]) if names else 'something unnamed'}, not {brief(wanted)}")


@metric
def is_vlc_fullscreen(result: Size, expected: Size) -> Score:
    """The window is as large as the screen. Either may be given as `result`."""
    sizes = " and ".join(f"{size.width} x {size.height}" for size in (result, expected))
    return Score(float(result == expected), f"the sizes of the screen and the window are {sizes}")

"""`osw-ctl watch`."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from osw._core.atomic import atomic_writer
from osw._core.terminal import printable
from osw.cli import image_options
from osw.cli.common import DesktopName, Json, as_dict, open_desktop
from osw.cli.image_options import Cursor, Format, Quality, Region, ScaledSize
from osw.client.guest import Guest
from osw.errors import DeadlineError, InvalidArgumentError
from osw.frames import watch_encoded
from osw.tree import watch_tree
from osw.v1.accessibility_pb2 import Node
from osw.v1.screen_pb2 import ImageOptions

# What to print of one change: fields for programs, and words for people.
Change = tuple[dict[str, Any], str]

_SHOWN = 8  # Rectangles or nodes named in a line for people.


def watch(
    tree: Annotated[bool, typer.Option("--tree", help="Follow the accessibility tree instead.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save each frame there, whole.")] = None,
    count: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many.")] = None,
    fps: Annotated[int, typer.Option(min=1, max=60, help="The most frames in a second.")] = 30,
    kind: Format = "png",
    quality: Quality = None,
    region: Region = "",
    size: ScaledSize = "",
    cursor: Cursor = True,
    desktop: DesktopName = "",
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", min=0, help="Stop after this long.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a line for each change of the screen, or of the tree, until Ctrl-C."""
    if tree and (out or region or size):
        raise InvalidArgumentError("--out, --region and --size are for frames; leave them or --tree out.")
    options = image_options.parse(kind, quality, region, size, cursor)
    seen = 0
    try:
        with suppress(KeyboardInterrupt), open_desktop(desktop, timeout) as guest:
            changes = _tree_changes(guest) if tree else _frames(guest, options, fps, out, kind.lower())
            for fields, words in islice(changes, count):
                moment = datetime.fromtimestamp(fields["capture_time"]).strftime("%H:%M:%S.%f")[:-3]
                line = f"{moment}  {fields['epoch']}.{fields['sequence']}  {words}"
                print(json.dumps(fields) if as_json else line, flush=True)
                seen += 1
    except DeadlineError:
        if count or not seen:  # Otherwise the time given is simply how long to watch.
            raise


def _common_fields(change: Any) -> dict[str, Any]:
    return {name: getattr(change, name) for name in ("epoch", "sequence", "capture_time", "key_frame")}


def _first_few(words: Sequence[str]) -> str:
    return ", ".join(words[:_SHOWN]) + (f" and {len(words) - _SHOWN} more" if len(words) > _SHOWN else "")


def _frames(guest: Guest, options: ImageOptions, fps: int, out: Path | None, suffix: str) -> Iterator[Change]:
    for frame in watch_encoded(guest, options, deltas=out is None, max_fps=fps):
        boxes = [image.region for image in frame.images]
        length = sum(len(image.data) for image in frame.images)
        fields = {**_common_fields(frame), "bytes": length, "regions": [as_dict(box) for box in boxes]}
        places = _first_few([f"{box.width}x{box.height} at {box.x},{box.y}" for box in boxes])
        words = f"{'key frame' if frame.key_frame else 'changed'} {places} ({length:,} bytes)"
        if out:
            # Named by its time, a frame sorts in order and replaces none from an earlier watch.
            path = out / f"{datetime.fromtimestamp(frame.capture_time):%Y%m%d-%H%M%S-%f}.{suffix}"
            with atomic_writer(path, durable=False) as file:
                file.write(frame.images[0].data)
            fields["path"], words = str(path), f"{words}  {path}"
        yield fields, words


def _tree_changes(guest: Guest) -> Iterator[Change]:
    for state in watch_tree(guest.channel):
        changed, removed = list(map(as_dict, state.changed)), list(map(str, state.removed))
        if state.key_frame:
            words = f"whole tree, {len(state.tree.nodes):,} nodes"
        else:
            named = _first_few([_describe(node) for node in state.changed])
            words = f"{len(changed):,} changed, {len(removed):,} removed  {named}".rstrip()
        yield {**_common_fields(state), "changed": changed, "removed": removed}, words


def _describe(node: Node) -> str:
    label = " = ".join(part[:30] for part in dict.fromkeys((node.name, node.text)) if part)
    return printable(f'{node.role} "{label}"' if label else node.role)

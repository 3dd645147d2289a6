"""The state of the screen, the session and the user's folders."""

from collections import Counter
from pathlib import Path
from typing import Any, Literal

from osw.client.inspection import directory_tree, wallpaper_path
from osw.errors import (
    UnavailableError,
)
from osw.scope import wait_for
from osw.tree.xml import to_xml
from osw.v1.accessibility_pb2 import Tree
from osw_evaluator import Context, FileName, MissingError, getter, needs, program
from osw_evaluator.formats.workbook.book import Workbook
from osw_evaluator.needs import GNOME

MAX_FOLDERS = 200
TREE_SECONDS = 20

_VIDEO_TYPES = (
    *("3gp", "3gpp", "3gpp2", "avi", "divx", "dv", "fli", "flv", "mp2t", "mp4", "mp4v-es", "mpeg"),
    *("mpeg-system", "msvideo", "ogg", "quicktime", "vnd.divx", "vnd.mpegurl", "vnd.rn-realvideo", "webm"),
    *("x-anim", "x-avi", "x-flc", "x-fli", "x-flv", "x-m4v", "x-matroska", "x-mpeg", "x-mpeg-system"),
    *("x-mpeg2", "x-ms-asf", "x-ms-asf-plugin", "x-ms-asx", "x-ms-wm", "x-ms-wmv", "x-ms-wmx", "x-ms-wvx"),
    *("x-msvideo", "x-nsv", "x-ogm", "x-ogm+ogg", "x-theora", "x-theora+ogg"),
)


@getter
def accessibility_tree(context: Context) -> str:
    """The whole accessibility tree, as OSWorld's XML."""

    def whole() -> Tree | None:
        tree = context.guest.tree(full=True)
        return None if tree.truncated or tree.unresponsive else tree

    # A busy application may answer a moment later, and what is not read cannot be found.
    tree = wait_for(whole, TREE_SECONDS, interval=0.5) or context.guest.tree(full=True)
    if tree.unresponsive:
        raise UnavailableError(
            f"{tree.unresponsive[0]} does not answer, so its tree cannot be read; try again."
        )
    if tree.truncated:
        context.note("The accessibility tree was cut short at its limit.")
    return to_xml(tree)


@getter
def vm_screen_size(context: Context) -> dict[str, int]:
    """The `width` and `height` of the screen."""
    screen = context.guest.info().screen
    return {"width": screen.width, "height": screen.height}


@getter
def vm_window_size(context: Context, *, app_class_name: str) -> dict[str, int]:
    """The `width` and `height` of the largest window whose class holds `app_class_name`."""
    boxes = [each.box for each in context.guest.windows() if app_class_name.lower() in each.wm_class.lower()]
    if not boxes:
        raise MissingError(f"no window of {app_class_name} is open")
    box = max(boxes, key=lambda box: box.width * box.height)
    return {"width": box.width, "height": box.height}


@getter
@needs(GNOME)
def vm_wallpaper(context: Context, *, dest: FileName = "") -> Path:
    """The picture that is GNOME's wallpaper."""
    if not (path := wallpaper_path(context.guest)):
        raise MissingError("no wallpaper is set")
    return context.fetch(path, dest)


@getter
@needs(program("xdg-mime"))
def default_video_player(context: Context) -> str:
    """The `.desktop` file that opens the most kinds of video, with a line feed; or "unknown"."""
    script = 'for kind; do xdg-mime query default "video/$kind"; done'
    players = context.guest.run(["sh", "-c", script, "sh", *_VIDEO_TYPES]).text.split()
    return f"{Counter(players).most_common(1)[0][0]}\n" if players else "unknown"


@getter
def list_directory(context: Context, *, path: str) -> dict[str, Any]:
    """A folder as a tree: each entry has a `type` and a `name`, and a folder its `children`.

    Folders that come after the first 200, nearest first, are left without `children`.
    """
    if not (root := directory_tree(context.guest, path, MAX_FOLDERS)):
        raise MissingError(f"{path} is not a folder that can be listed")
    return root


@getter
def content_from_vm_file(
    context: Context, *, path: str, file_type: Literal["xlsx"], file_content: Literal["last_row"]
) -> list[str]:
    """The cells of the last row of a workbook's first sheet, as text."""
    return context.parse(_last_row, context.fetch(path))


def _last_row(file: Path) -> list[str]:
    rows = Workbook(file).sheet(0).rows
    last = next((row for row in reversed(rows) if any(cell != "" for cell in row)), [])
    return [str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell) for cell in last]

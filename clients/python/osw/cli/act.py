"""`osw-ctl act`: one action, and the wait for the desktop to settle."""

import sys
from collections.abc import Callable
from inspect import Parameter, signature
from typing import Annotated, Any

import typer

from osw import actions
from osw._core.terminal import printable
from osw.actions import Action
from osw.cli.common import DesktopName, Json, Timeout, as_dict, emit, group, open_desktop
from osw.errors import InvalidArgumentError

act = group("Click, type, press keys or run pyautogui source, and wait until the desktop has settled.")

X = Annotated[int | None, typer.Argument(help="Pixels from the left (default: the pointer's).")]
Y = Annotated[int | None, typer.Argument(help="Pixels from the top.")]
Button = Annotated[str, typer.Option(metavar="NAME", help="left, middle, right, back or forward.")]
Count = Annotated[int, typer.Option(metavar="N", min=1, help="How many times.")]
Held = Annotated[str, typer.Option("--with", metavar="KEYS", help="Keys to hold meanwhile, as ctrl+shift.")]
Settle = Annotated[bool, typer.Option(help="Wait until the desktop has settled.")]


def _perform(
    batch: list[Action],
    *,
    settle: Settle = True,
    desktop: DesktopName = "",
    timeout: Timeout = None,
    as_json: Json = False,
) -> None:
    with open_desktop(desktop, timeout) as opened:
        step = opened.step(*batch) if settle else None
        result = step.result if step else opened.act(*batch)
    printed = "\n".join(map(printable, result.output.splitlines()))
    if result.error:
        if not as_json:
            emit(False, None, printed)
        raise InvalidArgumentError(printable(result.error))
    emit(as_json, {**as_dict(result), "settled": bool(step and step.observation.settled)}, printed)


def _command(name: str) -> Callable[[Callable[..., list[Action]]], None]:
    """Make a function that builds actions into a command, with the options of `_perform` added."""
    shared = [each for each in signature(_perform).parameters.values() if each.kind is Parameter.KEYWORD_ONLY]

    def register(build: Callable[..., list[Action]]) -> None:
        def run(**values: Any) -> None:
            options = {each.name: values.pop(each.name) for each in shared}
            _perform(build(**values), **options)

        own = signature(build)
        vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), *shared])
        act.command(name, help=build.__doc__)(run)

    return register


def _text(given: str) -> str:
    """Return the argument, or standard input if it is "-"."""
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig") if given == "-" else given
    except UnicodeDecodeError:
        raise InvalidArgumentError("Standard input is not UTF-8; save it as that.") from None


@_command("click")
def _click(
    x: X = None, y: Y = None, button: Button = "left", count: Count = 1, held: Held = ""
) -> list[Action]:
    """Click at a point, or where the pointer is."""
    return [actions.click(x, y, button=button, count=count, modifiers=[held])]


@_command("move")
def _move(x: int, y: int) -> list[Action]:
    """Move the pointer."""
    return [actions.move(x, y)]


@_command("drag")
def _drag(
    numbers: Annotated[list[int], typer.Argument(metavar="X Y [X Y]...")],
    button: Button = "left",
    held: Held = "",
) -> list[Action]:
    """Drag through points. With only one, the drag starts at the pointer."""
    path = [numbers[start : start + 2] for start in range(0, len(numbers), 2)]
    return [actions.drag(*path, button=button, modifiers=[held])]


@_command("scroll")
def _scroll(
    x: X = None, y: Y = None, down: int = 0, up: int = 0, left: int = 0, right: int = 0, held: Held = ""
) -> list[Action]:
    """Turn the wheel by so many clicks."""
    if not (down or up or left or right):
        raise InvalidArgumentError("Say how far to scroll, with --down, --up, --left or --right.")
    return [actions.scroll(x, y, down=down - up, right=right - left, modifiers=[held])]


@_command("press")
def _press(
    chords: Annotated[list[str], typer.Argument(metavar="KEY...")],
    count: Count = 1,
    hold: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Keep each down this long.")] = 0,
) -> list[Action]:
    """Press keys or chords one after another, as in `press ctrl+a delete`."""
    return [actions.press(chord, count=count, hold=hold) for chord in chords]


@_command("type")
def _type(text: str) -> list[Action]:
    """Type exactly this text; - reads it from standard input."""
    return [actions.type_text(_text(text))]


@_command("pyautogui")
def _pyautogui(source: str) -> list[Action]:
    """Run pyautogui source; - reads it from standard input."""
    return [actions.pyautogui(_text(source))]

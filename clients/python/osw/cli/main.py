"""The table of commands. A command's module is imported only when it runs, so `--help` is quick."""

import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from osw._core.terminal import printable
from osw.errors import OswError
from osw.version import __version__

# name: ("module:attribute" in this package, summary). The attribute is a function or a typer.Typer.
COMMANDS = {
    "up": ("services:up", "Start the services and a desktop."),
    "down": ("services:down", "Stop the desktops and the services."),
    "status": ("services:status", "Show the services and the desktops."),
    "env": ("services:env", "Print OSW_ADDRESS and OSW_TOKEN."),
    "doctor": ("doctor:doctor", "Check the host and the guest, and name each remedy."),
    "snapshot": ("snapshots:snapshot", "Create, list and delete snapshots."),
    "revert": ("snapshots:revert", "Put a desktop back to a snapshot."),
    "exec": ("execute:execute", "Run a command in a desktop."),
    "cp": ("copy:copy", "Copy files into or out of a desktop."),
    "screenshot": ("screenshot:screenshot", "Save a picture of the screen."),
    "tree": ("tree:tree", "Print the accessibility tree."),
    "act": ("act:act", "Click, type, press keys or run pyautogui source."),
    "watch": ("watch:watch", "Follow the screen's or the tree's changes."),
    "task": ("task:task", "Check, fetch and start task files."),
    "run": ("run:run", "Run an agent on tasks and score it."),
    "report": ("report:report", "Sum up a run."),
    "rescore": ("rescore:rescore", "Score a finished run again, with no desktop."),
    "view": ("view:view", "Show live desktops and finished runs in a browser."),
    "mcp": ("mcp:mcp", "Offer a desktop to an MCP client."),
    "provision": ("provision:provision", "Prepare a VMware machine or a qcow2 image."),
    "image": ("provision:image", "Build a desktop image."),
}


def usage() -> str:
    rows = "\n".join(f"  {name:<12}{summary}" for name, (_, summary) in COMMANDS.items())
    return (
        "Usage: osw-ctl COMMAND [OPTIONS]\n\n"
        "A real Linux desktop for computer-use agents.\n\n"
        f"Commands:\n{rows}\n\n"
        "`osw-ctl COMMAND --help` describes one. Every command takes --json."
    )


def command_named(name: str) -> Any:
    import typer

    module, _, attribute = COMMANDS[name][0].partition(":")
    app = command = getattr(import_module(f"osw.cli.{module}"), attribute)
    if not isinstance(command, typer.Typer):
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        # In `exec`, options after the program's name belong to that program.
        app.command(context_settings={"allow_interspersed_args": name != "exec"})(command)
    return typer.main.get_command(app)


def _fail(message: str, code: str, arguments: Sequence[str]) -> None:
    if "--json" in arguments[: arguments.index("--") if "--" in arguments else None]:
        import json

        print(json.dumps({"error": message, "code": code}))
    sys.exit("osw-ctl: " + "\n".join(map(printable, message.split("\n"))))


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["--json"] and len(arguments) > 1:
        arguments = [*arguments[1:], "--json"]
    name = arguments[0] if arguments else "--help"
    if name in ("--help", "-h", "help"):
        print(usage())
    elif name == "--version":
        print(f"osw {__version__}")
    elif name not in COMMANDS:
        _fail(f"There is no command {name!r}; `osw-ctl --help` lists them.", "INVALID_ARGUMENT", arguments)
    else:
        try:
            command_named(name).main(arguments[1:], prog_name=f"osw-ctl {name}")
        except OswError as error:
            _fail(str(error), error.code, arguments)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            _fail(f"{where}{error.strerror or error}.", "FAILED_PRECONDITION", arguments)
        except ModuleNotFoundError as error:
            remedy = "install osw with the extra for this command, or with [all]"
            _fail(f"`{name}` needs the package {error.name}; {remedy}.", "FAILED_PRECONDITION", arguments)

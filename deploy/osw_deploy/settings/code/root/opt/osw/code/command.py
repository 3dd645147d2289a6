"""The `code` command. It chooses or opens a window as the desktop's VS Code would, and leaves the rest to
the two command lines that come with code-server: one manages extensions, and one talks to a window.
"""

import argparse
import fcntl
import json
import os
import re
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple, NoReturn
from urllib.parse import quote, urlencode

NODE = "/opt/code/bin/node"
VSCODE = "/opt/code/share/code-server/lib/vscode/out"
DATA = Path.home() / ".config/Code"
PROFILE = DATA / "Window"
# The browser keeps the workbench's state under its address, so the port is always the same.
PORT = 13370
START_SECONDS = 120
WORKSPACE_SUFFIX = ".code-workspace"
WITHOUT_WINDOW = re.compile(r"-v|--version|--(install|uninstall|locate|list|update)-extensions?(=.*)?")


class Window(NamedTuple):
    socket: str
    root: str
    """The folder or workspace file that it shows, if any."""
    folders: list[str]
    file: str = ""
    """The file that this call has just opened it with, if any."""

    def is_open(self) -> bool:
        # A window's own socket outlives a killed server by a moment.
        return answers(self.socket) and answers(str(PROFILE / "windows.sock"))


# Each terminal inside VS Code has a socket of its own, which leads to its window.
CALLER = Window(os.environ.get("VSCODE_IPC_HOOK_CLI", ""), "", [])


def answers(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        return connection.connect_ex(path) == 0


def recorded_windows() -> list[Window]:
    """Return the windows of the latest run, oldest first. They may have been closed since."""
    try:
        return [Window(**each) for each in json.loads((PROFILE / "windows.json").read_bytes())]
    except FileNotFoundError:
        return []


def wait_for_window(known: list[Window], process: "subprocess.Popen[bytes]") -> Window:
    """Return the next window that loads. Exits if none does, or if the process that is to load it fails."""
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline and not process.poll():
        if new := [window for window in recorded_windows() if window not in known]:
            return new[-1]
        time.sleep(0.05)
    sys.exit(f"VS Code did not start; {PROFILE / 'log'} may say why.")


def open_window(root: str, file: str = "", goto: bool = False) -> Window:
    """Open a window on a folder, a workspace file or nothing, and return it once it has loaded."""
    token = PROFILE / "token"  # It keeps the pages in other browsers away from the server.
    if not token.exists():
        token.write_text(secrets.token_hex())
    kind = "folder" if Path(root).is_dir() else "workspace"
    query = {"tkn": token.read_text(), **({kind: root} if root else {"ew": "true"})}
    if file:  # A window that starts with a file shows no Welcome page.
        payload = [["openFile", f"vscode-remote://127.0.0.1:{PORT}{quote(file)}"]]
        query["payload"] = json.dumps(payload + [["gotoLineMode", "true"]] * goto)
    known = recorded_windows()
    with (PROFILE / "log").open("ab") as log:
        command = ["/opt/osw/code/bin/window", str(PORT), urlencode(query)]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    return wait_for_window(known, process)


def tell(window: Window, *arguments: str) -> "subprocess.Popen[bytes]":
    """Start VS Code's own command line, which passes its arguments on to an open window."""
    command = [NODE, f"{VSCODE}/server-cli.js", "Visual Studio Code", "", "", "code", *arguments]
    return subprocess.Popen(command, env={**os.environ, "VSCODE_IPC_HOOK_CLI": window.socket})


def bring_to_front(window: Window) -> None:
    """A page cannot raise its own window, so this finds the window by the folder in its title."""
    if window is CALLER:
        return
    name = Path(window.root).name.replace(WORKSPACE_SUFFIX, " (Workspace)")
    title = f"{name} - Visual Studio Code" if name else "Visual Studio Code"
    subprocess.run(["wmctrl", "-a", title], check=False)


def show_root(root: str, windows: list[Window], options: argparse.Namespace) -> Window:
    """Return the window that shows a folder or a workspace, which is opened if there is none."""
    if window := next((window for window in windows if window.root == root), None):
        bring_to_front(window)
        return window
    if not (windows and options.reuse_window):
        return open_window(root)
    bring_to_front(windows[0])
    return wait_for_window(recorded_windows(), tell(windows[0], "--reuse-window", root))


def choose_window(roots: list[str], files: list[str], options: argparse.Namespace) -> Window:
    """Show the folders and workspaces, and return the window that is to show the files."""
    recorded = recorded_windows()
    # The window whose terminal this runs in comes first, and then the newest.
    windows = [window for window in (CALLER, *reversed(recorded)) if window.is_open()]
    if roots:
        return [show_root(root, windows, options) for root in roots][-1]
    if windows and not options.new_window and (options.paths or options.reuse_window):
        containing = (
            window
            for window in windows
            if any(file.startswith(f"{folder}/") for file in files for folder in window.folders)
        )
        window = next(containing, windows[0])
        bring_to_front(window)
        return window
    if files and not (options.diff or options.merge):
        return open_window("", files[0], options.goto)._replace(file=files[0])
    restores = recorded and not (windows or options.paths or options.new_window)
    return open_window(recorded[-1].root if restores and Path(recorded[-1].root).exists() else "")


def run_without_window() -> NoReturn:
    folders = [f"--user-data-dir={DATA}", f"--extensions-dir={Path.home()}/.vscode/extensions"]
    os.environ.pop("CODE_SERVER_PARENT_PID", None)
    os.execv(NODE, [NODE, f"{VSCODE}/server-main.js", *folders, *sys.argv[1:]])


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="code",
        allow_abbrev=False,
        epilog="Also: --install-extension ID|VSIX, --uninstall-extension ID, --list-extensions, --version.",
    )
    parser.add_argument("paths", nargs="*", help="files, folders and workspaces; - is standard input")
    for short, name, meaning in (
        ("-a", "--add", "add the folders to the open window"),
        ("-d", "--diff", "compare two files"),
        ("-g", "--goto", "open FILE:LINE[:COLUMN] at that place"),
        ("-m", "--merge", "merge two files, given their base and the result"),
        ("-n", "--new-window", "open a new window"),
        ("-r", "--reuse-window", "use the open window"),
        ("-w", "--wait", "return only when the files have been closed"),
    ):
        parser.add_argument(short, name, action="store_true", help=meaning)
    options, unknown = parser.parse_known_intermixed_args()
    for option in unknown:
        print(f"Warning: {option} is ignored.", file=sys.stderr)
    return options


def main() -> int:
    if any(map(WITHOUT_WINDOW.fullmatch, sys.argv[1:])):
        run_without_window()
    options = parse_arguments()
    paths = [path if path == "-" else os.path.normpath(Path.cwd() / path) for path in options.paths]
    roots = [path for path in paths if Path(path).is_dir() or path.endswith(WORKSPACE_SUFFIX)]
    roots = [] if options.add else [root for root in roots if Path(root).exists()]
    rest = [path for path in paths if path not in roots]
    files = [path for path in rest if path != "-" and not Path(path).is_dir()]

    PROFILE.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (PROFILE / "command.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # A second call waits for the window that the first is opening.
        window = choose_window(roots, files, options)
    if not rest or (rest == [window.file] and not options.wait):
        return 0  # Opening that file a second time would move the focus.
    flags = [f"--{name}" for name in ("add", "diff", "goto", "merge", "wait") if getattr(options, name)]
    return tell(window, "--reuse-window", *flags, *rest).wait()


if __name__ == "__main__":
    sys.exit(main())

"""OSWorld's `env.controller`."""

import logging
import os
import posixpath
from typing import Any

from osw import actions
from osw.client.guest import CommandResult, Guest
from osw.client.inspection import directory_tree, wallpaper_path
from osw.compat.actions import translate
from osw.errors import InvalidArgumentError, NotFoundError, OswError
from osw.recording import start_recording, stop_recording
from osw.tree import to_xml

_MAX_FOLDERS = 10_000
_PYTHON_SECONDS = 90


def _result(done: CommandResult) -> dict[str, Any]:
    error = done.stderr.decode(errors="replace") + ("The script timed out." if done.timed_out else "")
    return {
        "status": "error" if done.code else "success",
        "output": done.text,
        "error": error,
        "returncode": done.code,
    }


class Controller:
    """A DesktopEnv's `controller`. Where OSWorld's returns None for a failed machine, it raises OswError."""

    def __init__(self, guest: Guest) -> None:
        self._guest = guest

    def get_screenshot(self) -> bytes:
        """Return the screen as a PNG."""
        return self._guest.screenshot().data

    def get_accessibility_tree(self) -> str:
        """Return the accessibility tree as OSWorld's XML."""
        return to_xml(self._guest.tree())

    def get_terminal_output(self) -> str | None:
        """Return the focused terminal's text, or None if there is none."""
        return self._guest.terminal_text()

    def get_file(self, file_path: str) -> bytes | None:
        """Return a file's contents, or None if there is no such file."""
        try:
            return self._guest.read(file_path)
        except NotFoundError:
            return None

    def execute_python_command(self, command: str) -> dict[str, Any]:
        """Run source with `pyautogui` and `time` imported. The result's `returncode` is 1 if it raised."""
        reply = self._guest.act(actions.pyautogui(command))
        return {
            "status": "success",
            "output": reply.output,
            "error": reply.error,
            "returncode": int(bool(reply.error)),
        }

    def execute_action(self, action: Any) -> None:
        """Perform an action in any of OSWorld's forms. Raises InvalidArgumentError if it fails."""
        if error := self._guest.act(*translate(action).actions).error:
            raise InvalidArgumentError(error)

    def run_python_script(self, script: str) -> dict[str, Any]:
        """Run a script for up to 90 s, and return its `status`, `output`, `error` and `returncode`."""
        result = _result(self._guest.run(["python", "-"], stdin=script.encode(), timeout=_PYTHON_SECONDS))
        return {**result, "message": result["output"] + result["error"], "return_code": result["returncode"]}

    def run_bash_script(
        self, script: str, timeout: float = 30, working_dir: str | None = None
    ) -> dict[str, Any]:
        """Run a script, and return its `status`, `returncode` and `output`, standard error included."""
        command = ["bash", "-c", 'eval "$(cat)" 2>&1']
        return _result(
            self._guest.run(command, stdin=script.encode(), cwd=working_dir or "", timeout=timeout)
        )

    def start_recording(self) -> None:
        """Start recording the screen."""
        start_recording(self._guest)

    def end_recording(self, dest: str | os.PathLike[str]) -> None:
        """Save the video. A failure only warns, as OSWorld's loop also calls this after a failed episode."""
        try:
            stop_recording(self._guest, os.fspath(dest))
        except OswError as error:
            logging.getLogger(__name__).warning("No recording was saved: %s", error)

    def get_vm_platform(self) -> str:
        """Return "Linux"."""
        return "Linux"

    def get_vm_machine(self) -> str:
        """Return the processor's architecture, such as x86_64."""
        return self._guest.info().architecture

    def get_vm_screen_size(self) -> dict[str, int]:
        """Return the screen's `width` and `height`."""
        screen = self._guest.info().screen
        return {"width": screen.width, "height": screen.height}

    def get_vm_window_size(self, app_class_name: str) -> dict[str, int] | None:
        """Return the `width` and `height` of a window of that class, or None if there is none."""
        try:
            box = self._guest.wait_for_window(app_class_name, by_class=True, wait=0).box
        except NotFoundError:
            return None
        return {"width": box.width, "height": box.height}

    def get_vm_wallpaper(self) -> bytes | None:
        """Return the wallpaper's file, or None if there is none."""
        path = wallpaper_path(self._guest)
        return self.get_file(path) if path else None

    def get_vm_desktop_path(self) -> str:
        """Return the path of the user's Desktop folder."""
        return posixpath.join(self._guest.info().home, "Desktop")

    def get_vm_directory_tree(self, path: str) -> dict[str, Any] | None:
        """Return a folder as nested dicts, for up to 10,000 folders, or None if it cannot be listed."""
        return directory_tree(self._guest, path, _MAX_FOLDERS)

"""Runs pyautogui source without delay. `input/interpreter.py` is the other end.

It imports pyautogui once and keeps one forked child waiting. A child runs one piece of source and
exits, so nothing is carried from one action to the next. Standard input is the daemon's socket.
"""

import fcntl
import gc
import json
import os
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from types import FrameType
from typing import Any

import osw_backend
import osw_hook  # noqa: F401  (in case no .pth file has loaded it)
import pyautogui

_FILENAME = "<action>"
_MAX_ERROR_CHARACTERS = 2000


def _pause_before_the_next_call(wanted: bool) -> None:
    """Replace pyautogui's pause with one that is taken only if the source goes on to call a function.

    That may be any function: source that presses Ctrl+C and then reads the clipboard needs the pause.
    """
    if not wanted:
        return
    until = time.monotonic() + pyautogui.PAUSE

    def watch(frame: FrameType, event: str, _: Any) -> None:
        if event in ("call", "c_call") and frame.f_code.co_filename != __file__:
            sys.setprofile(None)
            time.sleep(max(0.0, until - time.monotonic()))

    sys.setprofile(watch)


def _execute(source: str) -> str:
    """Run the source as `python -c` would, and return what went wrong, if anything."""
    namespace = {"__name__": "__main__", "pyautogui": pyautogui, "time": time}
    try:
        try:
            exec(compile(source.lstrip(" \t"), _FILENAME, "exec"), namespace)
        finally:
            sys.setprofile(None)
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread():
                thread.join()
    except SystemExit as leaving:
        return f"The source called sys.exit({'' if leaving.code is None else repr(leaving.code)})."
    except BaseException as error:
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == _FILENAME]
        return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")
    finally:
        # Files that the source left open are written out as they are collected.
        namespace.clear()
        gc.collect()
    return ""


def _serve_one(control: socket.socket, taken: int) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # Connect to the daemon in advance: later, the desktop may have no room for the connection's thread.
    _execute("pyautogui.size()")
    _, descriptors, _, _ = socket.recv_fds(control, 1, 2, socket.MSG_CMSG_CLOEXEC)
    if not descriptors:
        return
    control.close()
    # Until now it was in the worker's process group, which the daemon watches and ends as a whole.
    os.setsid()
    job, output = socket.socket(fileno=descriptors[0]), descriptors[1]
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    job.sendall(b"%d\n" % os.getpid())
    source = json.loads(job.makefile("rb").readline())
    with suppress(BrokenPipeError):  # The worker may have been killed, which does not harm this job.
        os.write(taken, b".")
    # From here on, SIGIO ends this process if the daemon goes away.
    fcntl.fcntl(job, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(job, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(OSError):  # An earlier action may have removed the home, or closed it.
        os.chdir(os.environ.get("HOME", "/"))
    # The working folder comes last, so that no file saved there takes the place of a library's module.
    sys.path.append("")
    error = _execute(source)
    for stream in (sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    # The daemon reads the output to its end, which would otherwise wait for this process's exit.
    os.closerange(1, 3)
    if not error:
        osw_backend.daemon.leave()
    job.sendall(json.dumps(error[:_MAX_ERROR_CHARACTERS]).encode() + b"\n")


def main() -> None:
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    sys.argv = ["-c"]
    pyautogui._handlePause = _pause_before_the_next_call
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()
    while True:
        reader, writer = os.pipe()
        if os.fork() == 0:
            try:
                os.close(reader)
                _serve_one(control, writer)
            finally:
                os._exit(0)
        os.close(writer)
        if not os.read(reader, 1):
            return
        os.close(reader)


if __name__ == "__main__":
    main()

"""Running a task's commands in the desktop, for steps and getters alike."""

import ast
import codecs
import re
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path, PurePosixPath

from osw.client.guest import CommandResult
from osw.errors import DeadlineError, InvalidArgumentError, LimitError, NotFoundError, PermissionDeniedError
from osw_evaluator.context import Context
from osw_evaluator.desktop.waiting import acting_on_windows, ending_programs
from osw_evaluator.judgement import TaskError
from osw_evaluator.needs.probing import not_installed
from osw_evaluator.vocabulary.shell_syntax import argv_of

MAX_SECONDS = 120
NOT_FOUND = 127

_PROGRAM_FOLDERS = (".", "/bin", "/sbin", "/usr/bin", "/usr/sbin")
_SENDS_INPUT = re.compile(r"\b(pyautogui|xdotool)\b")
_INLINE_PYTHON = re.compile(r"\bpython[\d.]*( +-\w+)* +-c\b")
_CANNOT_FORK = re.compile(rb"Cannot fork|fork: Resource temporarily unavailable")
# Errors that a task's Python gives because of how it is written.
_MISTAKE = re.compile(r"(Syntax|Indentation|Name|Attribute|Type|ModuleNotFound)Error")
_NOT_INSTALLED = re.compile(r"(?m): (\w[\w.+-]*): (?:command )?not found$")


def prepare(context: Context, command: str | Sequence[str], shell: bool) -> list[str]:
    """Return a command's arguments, with the placeholders and a leading `~/` filled in."""
    argv = argv_of(command, shell)
    if any("{" in word or word.startswith("~/") for word in argv):
        screen, home = context.info.screen, context.info.home
        values = {
            "{CLIENT_PASSWORD}": context.password,
            "{SCREEN_WIDTH}": screen.width,
            "{SCREEN_HEIGHT}": screen.height,
            "{SCREEN_WIDTH_HALF}": screen.width // 2,
            "{SCREEN_HEIGHT_HALF}": screen.height // 2,
        }
        argv = [re.sub(r"\{\w+\}", lambda found: str(values.get(found[0], found[0])), word) for word in argv]
        argv = [home + word[1:] if word.startswith("~/") else word for word in argv]
    return argv


def run(
    context: Context,
    command: str | Sequence[str],
    shell: bool = False,
    script: str = "",
    *,
    safe_imports: bool = False,
) -> CommandResult:
    """Run a command, wait for the applications that it affects, and return its result.

    `script` is the text of any script that it runs. With `safe_imports`, a `python -c` after the agent's turn
    imports nothing from the working folder. A command that fails still returns, since tasks rely on that. An
    error is raised only if it cannot finish, or if the desktop lacks its program.
    """
    *earlier, last = split_at_pauses(prepare(context, command, shell))
    for argv in earlier:
        result = _run_part(context, command, argv, script, safe_imports)
        if result.code:
            return result
        # On a busy machine, the task's own sleep ends before the window that it waits for is there.
        context.guest.settle()
    return _run_part(context, command, last, script, safe_imports)


def split_at_pauses(argv: Sequence[str]) -> list[list[str]]:
    """Split a command at each sleep between two pyautogui calls, so that the desktop can settle there.

    Only a `python -c` that consists of imports, sleeps and such calls is split, since it keeps no state.
    """
    whole = [list(argv)]
    if len(argv) != 3 or argv[1] != "-c" or not re.fullmatch(r"python[\d.]*", PurePosixPath(argv[0]).name):
        return whole
    try:
        statements = [ast.unparse(each) for each in ast.parse(argv[2]).body]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return whole
    imports: list[str] = []
    parts: list[list[str]] = [[]]
    acted = paused = False
    for statement in statements:
        if statement.startswith("import "):
            imports.append(statement)
        elif statement.startswith("time.sleep("):
            paused = acted
        elif re.match(r"pyautogui\.\w+\(", statement) and ":=" not in statement:
            if paused:
                parts.append([*imports])
            acted, paused = True, False
        else:
            return whole
        parts[-1].append(statement)
    return whole if len(parts) == 1 else [[*argv[:2], "; ".join(part)] for part in parts]


def _run_part(
    context: Context, command: str | Sequence[str], argv: list[str], script: str, safe_imports: bool
) -> CommandResult:
    text, env = " ".join([*argv, script]), {}
    if safe_imports and context.scoring and _INLINE_PYTHON.search(text):
        env["PYTHONSAFEPATH"] = "1"
        if argv[1:2] == ["-c"] and _INLINE_PYTHON.search(f"{argv[0]} -c") and "pyautogui" in text:
            argv = [argv[0], "-I", *argv[1:]]  # Python before 3.11 ignores PYTHONSAFEPATH.
    with (
        acting_on_windows(context) if _SENDS_INPUT.search(text) else nullcontext(),
        ending_programs(context, argv),
    ):
        try:
            result = context.guest.run(argv, env=env, timeout=MAX_SECONDS)
        except (NotFoundError, PermissionDeniedError, InvalidArgumentError) as error:
            check_installed(context, argv[0], error)
            result = CommandResult(NOT_FOUND, b"", str(error).encode(), timed_out=False, truncated=False)
    if result.timed_out:
        problem = f"`{shown(command)}` did not end within {MAX_SECONDS} seconds"
        if context.scoring:
            raise DeadlineError(problem)
        raise TaskError(f"{problem}; use a `launch` step for a program that keeps running.")
    if result.code == NOT_FOUND:
        _check_lacking(context, result, text)
    if context.scoring and _CANNOT_FORK.search(result.stderr[-2000:]):
        # Its output is incomplete, and a check for something's absence would pass on it.
        raise LimitError(f"`{shown(command)}` could not run, as the desktop has too many processes")
    if result.code and context.scoring and "pyautogui" in " ".join(argv):
        cause = last_error(result) or f"exit code {result.code}"
        if _MISTAKE.match(cause) and not pyautogui_problem(context):
            raise TaskError(f"The postconfig's keystrokes failed ({cause}).")
        context.obstruct(f"the postconfig's keystrokes failed ({cause})")
    return result


def pyautogui_problem(context: Context) -> str:
    """Why a task's commands could not send keystrokes with pyautogui, or "" if they can."""
    try:
        result = context.guest.run(["python", "-I", "-c", "import pyautogui"], timeout=MAX_SECONDS)
    except (NotFoundError, PermissionDeniedError) as error:
        return str(error)
    return (last_error(result) or f"It ended with code {result.code}.") if result.code else ""


def note_failure(context: Context, command: str | Sequence[str], result: CommandResult) -> None:
    if result.code:
        cause = last_error(result)
        context.failed_commands += 1
        context.note(f"`{shown(command)}` ended with code {result.code}{f': {cause}' if cause else '.'}")


def last_error(result: CommandResult) -> str:
    return result.stderr[-2000:].decode(errors="replace").strip().rpartition("\n")[2][:200]


def _check_lacking(context: Context, result: CommandResult, text: str) -> None:
    """Raise if the shell lacked a program that the task names. The agent's scripts may call anything."""
    for name in _NOT_INSTALLED.findall(result.stderr[-2000:].decode(errors="replace")):
        # A task that really needs sudo was checked for it before the setup.
        if name != "sudo" and re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", text):
            raise not_installed(context, name)


def check_installed(context: Context, name: str, error: Exception) -> None:
    """Raise if `error` means that a system program is missing, and not a file of the task or the agent."""
    if (
        isinstance(error, NotFoundError)
        and str(PurePosixPath(name).parent) in _PROGRAM_FOLDERS
        and "./" not in name
    ):
        raise not_installed(context, name)


def shown(command: str | Sequence[str]) -> str:
    """Return a short form of a command for a note. It is as the task wrote it, so it has no password."""
    line = " ".join((command if isinstance(command, str) else " ".join(command)).split())
    return line if len(line) <= 80 else f"{line[:77]}..."


def run_script(context: Context, source: Path, path: str) -> CommandResult:
    """Copy a script of the task's into the desktop, and run it with bash."""
    # A checkout on Windows gives scripts line ends that bash cannot read.
    script = source.read_bytes().removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    context.put(script, path, executable=True)
    return run(context, ["/bin/bash", path], script=script.decode(errors="replace"))

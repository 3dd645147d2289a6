"""Getters for what a command or a terminal shows."""

from osw.client.guest import DEFAULT_MAX_OUTPUT, CommandResult
from osw_evaluator import Context, LocalPath, MissingError, getter, needs
from osw_evaluator.desktop import commands
from osw_evaluator.needs.of_commands import command_needs
from osw_evaluator.vocabulary.shell_syntax import Command


@getter
@needs(command_needs)
def vm_command_line(context: Context, *, command: Command, shell: bool = False) -> str:
    """The standard output of a command in the desktop, whatever its exit code."""
    result = commands.run(context, command, shell)
    if result.stderr:
        commands.note_failure(context, command, result)
    return _text(result, result.stdout)


@getter
@needs(command_needs)
def vm_command_error(context: Context, *, command: Command, shell: bool = False) -> str:
    """The standard error of a command in the desktop, whatever its exit code."""
    result = commands.run(context, command, shell)
    return _text(result, result.stderr)


@getter
def vm_script_output(context: Context, *, src: LocalPath, dest: str = "/home/user/eval.sh") -> str:
    """The standard output of a script of the task's, which is copied to `dest` and run with bash."""
    result = commands.run_script(context, context.local_file(src), dest)
    return _text(result, result.stdout)


@getter
def vm_terminal_output(context: Context) -> str:
    """The text of the terminal that has the focus."""
    text = context.guest.terminal_text()
    if text is None:
        raise MissingError("no terminal has the focus")
    return text


def _text(result: CommandResult, output: bytes) -> str:
    if result.truncated:
        raise MissingError(f"the command printed more than the limit of {DEFAULT_MAX_OUTPUT:,} bytes")
    # OSWorld reads output in text mode, and tasks' rules expect its line ends.
    return output.decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")

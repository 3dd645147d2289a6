"""Steps that run programs."""

import time
from typing import Annotated

from pydantic import BaseModel, Field

from osw._core.applications import APPLICATIONS
from osw.client.guest import CommandResult
from osw.errors import InvalidArgumentError, NotFoundError, PermissionDeniedError
from osw.scope import current_scope
from osw_evaluator import Context, LocalPath, TaskError, needs, step
from osw_evaluator.desktop import commands
from osw_evaluator.desktop.waiting import ending_programs
from osw_evaluator.needs.of_commands import command_needs
from osw_evaluator.vocabulary.shell_syntax import Command, programs_of

# How long `launch` waits for a window or an exit. An unknown program may never show a window.
_APPLICATION_SECONDS, _OTHER_SECONDS = 60, 5
_APPLICATIONS = {command for app in APPLICATIONS.values() for command in app.commands}


class Until(BaseModel):
    """The command is repeated until any one of these conditions holds."""

    returncode: int | None = None
    stdout: str | None = None
    stderr: str | None = None

    def met_by(self, result: CommandResult) -> bool:
        return (
            not self.model_dump(exclude_none=True)
            or result.code == self.returncode
            or (self.stdout is not None and self.stdout.encode() in result.stdout)
            or (self.stderr is not None and self.stderr.encode() in result.stderr)
        )


@step.named("execute", "command")
@needs(command_needs)
def execute(
    context: Context,
    *,
    command: Command,
    shell: bool = False,
    stdout: str = "",
    stderr: str = "",
    until: Until | None = None,
) -> None:
    """Runs a command for up to 120 seconds, again and again if `until` is given. A failure is only noted.
    `stdout` and `stderr` name its output for the getter `cache_file`.
    """
    deadline = time.monotonic() + commands.MAX_SECONDS
    result = commands.run(context, command, shell, safe_imports=True)
    while until and not until.met_by(result):
        if time.monotonic() > deadline:
            problem = (
                f"`{commands.shown(command)}` did not meet its `until` in {commands.MAX_SECONDS} seconds."
            )
            if not context.scoring:
                raise TaskError(problem)
            context.note(problem)
            break
        current_scope().sleep(0.3)
        result = commands.run(context, command, shell, safe_imports=True)
    context.outputs.update({stdout: result.stdout, stderr: result.stderr})
    if not until:
        commands.note_failure(context, command, result)


@step
@needs(command_needs)
def launch(context: Context, *, command: Command, shell: bool = False) -> None:
    """Starts a program, and waits until it shows a window, serves a port or ends."""
    argv = commands.prepare(context, command, shell)
    seconds = _APPLICATION_SECONDS if programs_of(argv) & _APPLICATIONS else _OTHER_SECONDS
    with ending_programs(context, argv):
        try:
            context.guest.launch(argv, wait=seconds)
        except (NotFoundError, PermissionDeniedError, InvalidArgumentError) as error:
            commands.check_installed(context, argv[0], error)
            if not context.scoring:
                raise TaskError(str(error)) from None
            context.note(str(error))


@step
def script_and_execute(context: Context, *, src: LocalPath, dest: str = "/home/user/init.sh") -> None:
    """Copies a script of the task's into the desktop, runs it with bash, and deletes it."""
    result = commands.run_script(context, context.local_file(src), dest)
    commands.run(context, ["rm", "-f", "--", dest])
    commands.note_failure(context, src, result)


@step
def sleep(context: Context, *, seconds: Annotated[float, Field(ge=0, le=3600)]) -> None:
    """Waits."""
    current_scope().sleep(seconds)

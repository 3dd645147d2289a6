"""Reading a task's commands as OSWorld's server does, and finding the programs that they run."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

_SHELLS = ("sh", "bash", "dash", "zsh")
# Words after which a command may still come.
_PREFIXES = {"!", "{", "do", "elif", "else", "env", "exec", "if", "nohup", "setsid", "then", "until", "while"}
_ASSIGNMENT = re.compile(r"\w+=")
# A command, in which a quoted or escaped separator is text, and the separators after it.
_COMMAND = re.compile(r"""((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^;&|()\n])*)([;&|()\n]*)""", re.S)


def _not_empty(command: str | list[str]) -> str | list[str]:
    if not command or not command[0] or not "".join(command).strip() or "\0" in "".join(command):
        raise ValueError("the command is empty, or holds a NUL character")
    return command


Command = Annotated[str | list[str], AfterValidator(_not_empty)]
"""A program and its arguments, or a line that is split as a shell would split it."""


def argv_of(command: str | Sequence[str], shell: bool) -> list[str]:
    """Return a command's program and arguments. Raises ValueError for a line with an open quote."""
    if shell:
        return ["/bin/sh", "-c", *([command] if isinstance(command, str) else command)]
    return shlex.split(command) if isinstance(command, str) else list(command)


def simple_commands(argv: Sequence[str]) -> Iterator[list[str]]:
    """The program and arguments of each command that this one runs, as far as its text shows."""
    words = list(argv)
    while words and (words[0] in _PREFIXES or _ASSIGNMENT.match(words[0])):
        words.pop(0)
    if not words:
        return
    name = PurePosixPath(words[0]).name
    if name in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]):
        for part in _split_script(words[2]):
            yield from simple_commands(part)
    elif name == "sudo":
        yield ["sudo"]
        start = next((i for i, word in enumerate(words[1:], 1) if not word.startswith("-")), len(words))
        if not {"-u", "-g", "-p"} & set(words[:start]):
            yield from simple_commands(words[start:])
    else:
        yield words


def programs_of(argv: Sequence[str]) -> set[str]:
    return {PurePosixPath(words[0]).name for words in simple_commands(argv)}


def _split_script(script: str) -> list[list[str]]:
    """Return the words of each command in a script, or nothing if its syntax is too complex to read."""
    if re.search(r"<<|\bcase\b.*\bin\b|\w\s*\(\)|=\(|\(\(|\[\[|`", re.sub(r"'[^']*'", "", script), re.S):
        return []
    script = re.sub(r"(?m)^\s*#.*$|\\\n|\d*[<>]&[\d-]|&(?=>)", " ", script)
    commands: list[list[str]] = [[]]
    try:
        for words, separators in _COMMAND.findall(script):
            commands[-1] += shlex.split(words)
            # What follows a substitution continues the command around it.
            commands.append([":"] if separators.endswith(")") else [])
    except ValueError:
        return []
    return commands

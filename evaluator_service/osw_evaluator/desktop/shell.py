"""Reading a task's commands as OSWorld's server does, and finding the programs that they run."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any

from pydantic import AfterValidator

from osw_evaluator.needs import GNOME, NETWORK, SOUND, SUDO, SYSTEMD, Need, program

_APT = {"apt", "apt-get"}
_SHELLS = ("sh", "bash", "dash", "zsh")
# Words after which a command may still come.
_PREFIXES = {"!", "{", "do", "elif", "else", "env", "exec", "if", "nohup", "setsid", "then", "until", "while"}
_ASSIGNMENT = re.compile(r"\w+=")
# A command, in which a quoted or escaped separator is text, and the separators after it.
_COMMAND = re.compile(r"""((?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[^;&|()\n])*)([;&|()\n]*)""", re.S)
_BUILTINS = re.compile(
    "alias|break|cd|command|continue|declare|done|echo|eval|exit|export|false|fi|for|function|history|kill|"
    "let|local|printf|pushd|popd|pwd|read|return|set|shift|shopt|source|test|time|trap|true|type|ulimit|"
    "umask|unset|wait"
)
# What a program is no use without.
_SERVICES = {"pactl": SOUND, "pulseaudio": SOUND, "systemctl": SYSTEMD, "timedatectl": SYSTEMD}
_GNOME_SCHEMAS = ("org.gnome.shell", "org.gnome.desktop.", "org.gnome.settings-daemon.")


def _not_empty(command: str | list[str]) -> str | list[str]:
    if not command or not command[0] or not "".join(command).strip() or "\0" in "".join(command):
        raise ValueError("the command is empty, or holds a NUL character")
    return command


Command = Annotated[str | list[str], AfterValidator(_not_empty)]
"""A program and its arguments, or a line that is split as a shell would split it."""


def argv_of(command: str | Sequence[str], shell: bool) -> list[str]:
    """Raises ValueError for a line with an open quote."""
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


def command_needs(parameters: Mapping[str, Any]) -> Iterator[Need]:
    """What the `command` of a step or a getter needs of a desktop."""
    argv = argv_of(parameters["command"], parameters["shell"])
    commands = list(simple_commands(argv))
    names = [PurePosixPath(words[0]).name for words in commands]
    # An install that fails for want of sudo is harmless only if nothing else hangs on it.
    only_installs = bool(_APT & set(names)) and set(names) <= {"echo", "sudo", *_APT}
    for name, (path, *arguments) in zip(names, commands, strict=True):
        wanted = [word for word in arguments if not word.startswith("-")]
        if name == "sudo":
            yield from [] if only_installs else [SUDO]
        elif name in _APT and wanted[:1] == ["install"]:
            yield from (_package(each, may_fail=only_installs) for each in wanted[1:])
        elif name in _APT and wanted[:1] == ["update"]:
            continue
        elif name in ("pip", "pip3") and wanted[:1] == ["install"] and "-r" not in arguments:
            yield program(name)
            yield from (_python_package(name, each) for each in wanted[1:] if "/" not in each and each != ".")
        elif name in _SERVICES:
            yield _SERVICES[name]
        elif re.fullmatch(r"(/usr)?(/s?bin/)?\w[\w.+-]*", path) and not _BUILTINS.fullmatch(name):
            yield program(path)
        if name == "gsettings" and any(word.startswith(_GNOME_SCHEMAS) for word in arguments):
            yield GNOME


def _package(name: str, *, may_fail: bool) -> Need:
    if not may_fail:
        return Need(f"the internet, to install {name}", NETWORK.probe, provides=name)
    installed = f"dpkg-query -W -f '${{Status}}' {shlex.quote(name)} | grep -q 'ok installed'"
    probe = f"{installed} || {{ {SUDO.probe} && {NETWORK.probe}; }}"
    return Need(f"the package {name}, or sudo and the internet to install it", probe, provides=name)


def _python_package(pip: str, name: str) -> Need:
    probe = f"{NETWORK.probe} || {pip} show {shlex.quote(name)}"
    bare = re.split(r"[^\w.-]", name)[0].lower()  # Without a version or extras.
    return Need(f"the Python package {name}, or the internet to install it", probe, provides=bare)


def _split_script(script: str) -> list[list[str]]:
    """A script's commands. One with constructs that would mislead this reading gives none."""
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

"""What a task's shell commands need of a desktop: programs, packages, sudo and services."""

import re
import shlex
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any

from osw_evaluator.needs import GNOME, NETWORK, SOUND, SUDO, SYSTEMD, TIME_SERVICE, Need, program
from osw_evaluator.vocabulary.shell_syntax import argv_of, simple_commands

_APT = {"apt", "apt-get"}
_BUILTINS = re.compile(
    "alias|break|cd|command|continue|declare|done|echo|eval|exit|export|false|fi|for|function|history|kill|"
    "let|local|printf|pushd|popd|pwd|read|return|set|shift|shopt|source|test|time|trap|true|type|ulimit|"
    "umask|unset|wait"
)
# These programs are of no use unless a service is running.
_SERVICES = {"pactl": SOUND, "pulseaudio": SOUND, "systemctl": SYSTEMD, "timedatectl": TIME_SERVICE}
# With these options of pip, the task brings its packages with it.
_OWN_PACKAGES = ("--no-index", "--find-links", "-f")
_OPTIONS_WITH_VALUE = (
    *("-c", "-e", "-i", "-r", "-t", "--constraint", "--editable", "--extra-index-url", "--index-url"),
    *("--no-binary", "--only-binary", "--prefix", "--requirement", "--target", "--trusted-host"),
)
# An option, a redirection, a variable, a folder or a file.
_NO_PACKAGE_NAME = re.compile(r"^([-.$]|\d?[<>])|/|\.(whl|zip|tgz|tar\.\w+)$")
_GNOME_SCHEMAS = ("org.gnome.shell", "org.gnome.desktop.", "org.gnome.settings-daemon.")


def command_needs(parameters: Mapping[str, Any]) -> Iterator[Need]:
    """Yield what the `command` parameter of a step or a getter needs of a desktop."""
    argv = argv_of(parameters["command"], parameters["shell"])
    commands = list(simple_commands(argv))
    names = [PurePosixPath(words[0]).name for words in commands]
    # An install that fails without sudo is harmless only if the command does nothing else.
    only_installs = bool(_APT & set(names)) and set(names) <= {"echo", "sudo", *_APT}
    for name, (path, *arguments) in zip(names, commands, strict=True):
        if name.startswith("python") and arguments[:2] == ["-m", "pip"]:
            name, arguments = "pip", arguments[2:]
        wanted = [word for word in arguments if not word.startswith("-")]
        if name == "sudo":
            yield from [] if only_installs else [SUDO]
        elif name in _APT and wanted[:1] == ["install"]:
            yield from (_package(each) for each in wanted[1:] if "/" not in each)
        elif name in _APT and wanted[:1] == ["update"]:
            continue
        elif name in ("pip", "pip3") and wanted[:1] == ["install"]:
            yield program(name)
            yield from (_python_package(name, each) for each in _from_index(arguments))
        elif name in _SERVICES:
            yield _SERVICES[name]
        elif re.fullmatch(r"(/usr)?(/s?bin/)?\w[\w.+-]*", path) and not _BUILTINS.fullmatch(name):
            yield program(path)
        if name == "gsettings" and any(word.startswith(_GNOME_SCHEMAS) for word in arguments):
            yield GNOME


def _package(name: str) -> Need:
    installed = f"dpkg-query -W -f '${{Status}}' {shlex.quote(name)} | grep -q 'ok installed'"
    probe = f"{installed} || {{ {SUDO.probe} && {NETWORK.probe}; }}"
    return Need(f"the package {name}, or sudo and the internet to install it", probe, name, NETWORK.remedy)


def _from_index(arguments: list[str]) -> list[str]:
    """Return the packages that a `pip install` with these arguments would fetch from an index."""
    if any(word.partition("=")[0] in _OWN_PACKAGES for word in arguments):
        return []
    words = (word for before, word in pairwise(arguments) if before not in _OPTIONS_WITH_VALUE)
    return [word for word in words if word != "install" and not _NO_PACKAGE_NAME.search(word)]


def _python_package(pip: str, name: str) -> Need:
    # Only the slower of the two questions understands versions, and pip before 22.2 knows only the other.
    questions = (f"{pip} {each} {shlex.quote(name)}" for each in ("show", "install --dry-run --no-index"))
    probe = " || ".join([str(NETWORK.probe), *questions])
    bare = re.split(r"[^\w.-]", name)[0].lower()  # Without a version or extras.
    return Need(f"the Python package {name}, or the internet to install it", probe, bare, NETWORK.remedy)

"""Asking a desktop whether it has what a task needs. A task is unsupported if it does not."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from osw.errors import UnavailableError
from osw_evaluator.context import Context
from osw_evaluator.judgement import MissingError, UnsupportedError
from osw_evaluator.needs import Need, program


def require_possible(needs: Sequence[Need]) -> None:
    """Raise UnsupportedError for what no desktop has."""
    if impossible := [need.what for need in needs if need.probe is None]:
        raise UnsupportedError(f"This task needs {'; '.join(impossible)}.")


def require_needs(context: Context, needs: Sequence[Need]) -> None:
    """Raise UnsupportedError for what this desktop lacks."""
    require_possible(needs)
    if not needs:
        return
    # The probes go by standard input, so that no list of processes shows them to the agent.
    probes = [f"( {need.probe} ) </dev/null >/dev/null 2>&1; echo $?" for need in needs]
    script = "\n".join(['PATH="$PATH:/usr/sbin:/sbin"', *probes])
    result = context.guest.run(["/bin/sh"], stdin=script.encode(), env={"password": context.password})
    codes = result.text.split()
    if len(codes) != len(needs):
        raise UnavailableError("The desktop did not say whether it has what the task needs; revert it.")
    if unmet := [need for need, code in zip(needs, codes, strict=True) if code != "0"]:
        raise lacking(unmet)


def lacking(needs: Sequence[Need]) -> UnsupportedError:
    """Return the error for needs that a desktop does not meet, with each of their remedies once."""
    problem = f"This desktop lacks what the task needs: {'; '.join(need.what for need in needs)}."
    return UnsupportedError(" ".join([problem, *dict.fromkeys(need.remedy for need in needs if need.remedy)]))


def installed_programs(context: Context) -> list[str]:
    """Return the names of the programs on the desktop's PATH."""
    listing = context.guest.run(["/bin/sh", "-c", "IFS=:; exec /bin/ls -U $PATH /usr/sbin"])
    return sorted({name for name in listing.text.split() if "/" not in name})


def not_installed(context: Context, name: str) -> Exception:
    """Return the error for a missing program. It scores 0 if the agent has removed the program."""
    if PurePosixPath(name).name in context.programs_before:
        return MissingError(f"the program {name}, which the desktop had before the agent's turn, is gone")
    return lacking([program(name)])

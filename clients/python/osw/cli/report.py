"""`osw-ctl report`."""

import csv
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from osw._core.terminal import printable, progress, score_text
from osw.cli.common import Json, emit, table
from osw.errors import InvalidArgumentError
from osw.records.report import Summary, headline, make_report
from osw.records.run_folder import RunFolder


def _figures(summary: Summary, tries: list[int]) -> dict[str, float | None]:
    return {
        "tasks": summary.tasks,
        "episodes": summary.episodes,
        "score": summary.score,
        "low": summary.interval[0],
        "high": summary.interval[1],
        "mean_of_scored": summary.mean_of_scored,
        **{f"pass@{k}": summary.pass_at[k] for k in tries},
        **{f"pass^{k}": summary.pass_all[k] for k in tries},
        **summary.outcomes,
    }


def _cell(value: float | None) -> str:
    return (
        "-" if value is None else score_text(value, percent=True) if isinstance(value, float) else str(value)
    )


def _safe_cell(text: str) -> str:
    """Return text that a terminal will not act on, and that a spreadsheet will not take for a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="What `osw-ctl run --out` wrote.")],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: Json = False,
) -> None:
    """Sum up a run, by domain. An episode with no score counts as 0."""
    if as_csv and as_json:
        raise InvalidArgumentError("Give --csv or --json, not both.")
    made = make_report(RunFolder(folder).episodes())
    every = list(made.overall.pass_at)
    tries = every if as_csv else sorted({every[0], every[-1]})
    rows = [
        (name, _figures(each, tries) | (each.caveats if as_csv else {}))
        for name, each in [*made.domains.items(), ("(all)", made.overall)]
    ]
    header = ["domain", *rows[0][1]]
    if as_csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([header, *([_safe_cell(name), *figures.values()] for name, figures in rows)])
        for cause in made.damaged:
            progress(printable(cause))
        return
    text = table(header, ([name, *map(_cell, figures.values())] for name, figures in rows))
    emit(as_json, asdict(made), f"{headline(made)}\n\n{text}")

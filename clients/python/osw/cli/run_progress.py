"""What `osw-ctl run` shows while it runs."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from osw._core.score_text import score_text
from osw._core.terminal import printable, progress
from osw.records.episode import EpisodeRecord


def show_progress(
    records: Iterable[EpisodeRecord], earlier: Sequence[EpisodeRecord], total: int, *, bar: bool
) -> None:
    """Consume the records. Show a bar with the score so far on a terminal, and else a line for each."""
    if earlier:
        progress(f"Resuming: {len(earlier)} of {total} episodes are finished.")
    bar = bar and sys.stderr.isatty()
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
        "left",
    )
    earned = sum(record.score or 0 for record in earlier)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=3600, disable=not bar
    ) as display:
        row = display.add_task("", total=total, completed=len(earlier))
        for done, record in enumerate(records, len(earlier) + 1):
            earned += record.score or 0
            display.update(row, advance=1, description=f"score {score_text(earned / done, percent=True)}")
            if not bar or record.score is None:
                outcome = (
                    f"{record.status}: {record.reason}" if record.score is None else score_text(record.score)
                )
                progress(printable(f"[{done}/{total}] {record.domain}/{record.task_id} {outcome}"))

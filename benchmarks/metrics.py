"""The workbook, document and deck metrics through `osw.score`, beside desktop-env 1.0.2's own."""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

import osw
from benchmarks import harness
from benchmarks.harness import Row, Setting
from benchmarks.osworld_metrics import OSWorld, osworld
from tests.support.office import FAMILIES
from tests.support.office.family import Check

# A workbook's size is its rows; a document's, its paragraphs; a deck's, three times its slides.
SMALL = 30
LARGE = {"workbook": 10_000, "document": 2_000, "odt": 2_000, "deck": 150}
# At the large size OSWorld takes seconds over each of these, all for one reason: it loads every cell.
ONLY_SMALL = {"names", "scatter", "freeze", "zoom", "validation", "fuzzy"}
# Under this a metric is not slow, and the trip to our service is most of our time: it gets no target.
SLOW_MS = 10


def measure(setting: Setting) -> Iterator[Row]:
    with (
        harness.services(setting),
        osworld() if setting.peers else nullcontext() as peer,
        tempfile.TemporaryDirectory() as folder,
    ):
        for family in FAMILIES:
            for size in (SMALL, LARGE[family.name] * setting.scale):
                gold, result = (family.write(Path(folder, name), size=size) for name in ("gold", "result"))
                for name, check in family.checks.items():
                    if family.name != "workbook" or size == SMALL or name not in ONLY_SMALL:
                        target = 15 if (family.name, name) == ("workbook", "data") and size > SMALL else 2
                        operation = f"{check.func} ({name}), {family.name} of size {size:,}"
                        yield _compare(operation, check, check.sides(result, gold), peer, target)


def _compare(operation: str, check: Check, sides: list[object], peer: OSWorld | None, target: float) -> Row:
    def ours() -> None:
        verdict = osw.score(check.func, *sides, options=check.options)
        assert verdict.score == 1, verdict.reason

    ours_ms = harness.median_ms(ours, runs=5)
    if peer is None:
        return Row(operation, "osw.score", f"{ours_ms:.4g} ms")
    runs = [peer.score(check.func, sides, check.options)]
    if runs[0].ms < 1000:
        runs = [peer.score(check.func, sides, check.options) for _ in range(5)]
    assert runs[0].score == 1, runs[0]
    theirs_ms = statistics.median(run.ms for run in runs)
    row = harness.faster(operation, "osw.score", ours_ms, "OSWorld", theirs_ms, target)
    return row if theirs_ms >= SLOW_MS else Row(operation, "osw.score", row.measured)


if __name__ == "__main__":
    harness.main(measure)

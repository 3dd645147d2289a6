"""The workbook, document and deck metrics through `osw.score`, beside desktop-env 1.0.2's own.

A metric has a target only if OSWorld takes 0.1 s or more over it: 15x for the cells of a large workbook,
and 2x otherwise. Our time includes sending the files to the evaluator; OSWorld's is that of a plain call.

Each result has the content of its gold, so every check passes. The checks in ONLY_SMALL are not run on
the large workbook.
"""

import statistics
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import osw
from benchmarks import harness
from benchmarks.harness import Row, Setting
from tests.support.office import FAMILIES
from tests.support.osworld_metrics import OSWorld, osworld

# A workbook's size is its rows; a document's, its paragraphs; a deck's, three times its slides.
SMALL = 30
LARGE = {"workbook": 10_000, "document": 2_000, "odt": 2_000, "deck": 150}
# At the large size OSWorld takes seconds over each of these, all for one reason: it loads every cell.
ONLY_SMALL = {"names", "scatter", "freeze", "zoom", "validation", "fuzzy"}
SLOW_MS = 100
# Of OSWorld's calls, one that takes longer than this is timed only once.
LONG_MS = 300
DWARFS_IMPORTS_MS = 30_000
RUNS = 5


def measure(setting: Setting) -> Iterator[Row]:
    with (
        harness.services(setting),
        osworld() if setting.peers else nullcontext() as peer,
        tempfile.TemporaryDirectory() as folder,
    ):
        for family in FAMILIES:
            large = LARGE[family.name] * setting.scale
            for size in (SMALL, large) if setting.scale == 1 else (large,):
                gold, result = (family.write(Path(folder, name), size=size) for name in ("gold", "result"))
                for name, check in family.checks.items():
                    if family.name != "workbook" or size == SMALL or name not in ONLY_SMALL:
                        target = 15 if (family.name, name) == ("workbook", "data") and size > SMALL else 2
                        operation = f"{check.func} ({name}), {family.name} of size {size:,}"
                        sides = check.sides(result, gold)
                        yield compare(operation, check.func, sides, check.options, peer, target)


def compare(
    operation: str,
    func: str,
    sides: list[Any],
    options: dict[str, Any],
    peer: OSWorld | None,
    target: float = 2,
) -> Row:
    """Time one metric on both sides, which must agree on its score."""
    verdicts = []
    ours_ms = harness.median_ms(lambda: verdicts.append(osw.score(func, *sides, options=options)), RUNS)
    assert verdicts[0].score > 0, (operation, verdicts[0].reason)
    if peer is None:
        return Row(operation, "osw.score", f"{ours_ms:.4g} ms")
    first_call = func not in peer.called
    runs = [peer.score(func, sides, options)]
    if first_call and runs[0].ms < DWARFS_IMPORTS_MS:  # A first call pays for imports and compiling.
        runs = [peer.score(func, sides, options)]
    assert runs[0].score is not None and abs(runs[0].score - verdicts[0].score) <= 0.02, (operation, runs)
    while len(runs) < RUNS and runs[0].ms < LONG_MS:
        runs.append(peer.score(func, sides, options))
    theirs_ms = statistics.median(run.ms for run in runs)
    row = harness.faster(operation, "osw.score", ours_ms, "OSWorld", theirs_ms, target)
    return row if theirs_ms >= SLOW_MS else replace(row, target="", met=None)


if __name__ == "__main__":
    harness.main(measure)

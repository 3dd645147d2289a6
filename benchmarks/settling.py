"""Whether a settled screenshot is the final one, and how long a step takes, idle and under load.

Each of the two runs has 200 steps and takes eight minutes; on a screen other than 1080p it has 50.
"""

import statistics
from collections.abc import Iterable, Iterator

import osw
from benchmarks import harness
from benchmarks.harness import Row, Setting
from tests.support.processes import load
from tests.support.staleness import compare_steps

STEPS = 200
SEED = 2  # The rule was tuned on the seed 1.
MEDIAN_MS = 300


def walk(client: osw.Client, steps: int, condition: str) -> Iterator[Row]:
    with client.lease() as desktop:
        outcomes = list(compare_steps(desktop, steps, SEED))
    for outcome in outcomes:
        if outcome.stale or not outcome.settled:
            print(f"{outcome.stride.label}: settled={outcome.settled}, then changed at {outcome.stale[:3]}")
    dialogs = [outcome for outcome in outcomes if outcome.stride.opens_dialog]
    for what, group, share in (("steps", outcomes, 0.99), ("steps that open a dialog", dialogs, 1)):
        final = sum(not outcome.stale for outcome in group)
        operation = f"{condition}: {what}, as 2 s later"
        yield Row(
            operation, "client", f"{final} of {len(group)}", f"{share:.0%}", final >= share * len(group)
        )
    median = 1000 * statistics.median(outcome.seconds for outcome in outcomes)
    yield harness.at_most(f"{condition}: median settled step", "client", median, MEDIAN_MS, "ms")
    for application in dict.fromkeys(outcome.stride.label.partition(":")[0] for outcome in outcomes):
        times = [outcome.seconds for outcome in outcomes if outcome.stride.label.startswith(application)]
        yield Row(
            f"{condition}: median in {application}", "client", f"{1000 * statistics.median(times):.0f} ms"
        )


def measure(setting: Setting) -> Iterable[Row]:
    steps = STEPS if setting.screen == Setting().screen else STEPS // 4
    with harness.services(setting) as client:
        yield from walk(client, steps, "idle")
        with load(spinners_a_core=1):
            yield from walk(client, steps, "under load")


if __name__ == "__main__":
    harness.main(measure)

"""Whether a settled screenshot is the final one, and how long a step takes, idle and under load.

Four desktops take turns, so that only one works at a time. On a screen other than 1080p only LibreOffice,
Chromium and GTK are tried, with fewer steps.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice

import osw
from benchmarks import harness
from benchmarks.harness import Row, Setting
from osw import actions
from tests.support import scenes, walkabout
from tests.support.processes import load
from tests.support.staleness import SCREEN, Outcome, compare_steps

STEPS = {"idle": 48, "under load": 24}
"""How many steps each desktop takes."""
SEED = 2  # The rule was tuned on the seed 1.
SPEED_UP = {"light": 3, "ubuntu": 2}
TICKING_MS = 300
SKIPPING, WAITING = "LibreOffice", "LibreOffice with its real timers"


def median_ms(outcomes: Iterable[Outcome]) -> float:
    return 1000 * statistics.median(outcome.seconds for outcome in outcomes)


def report(condition: str, outcomes: list[Outcome], session: str) -> Iterator[Row]:
    for each in outcomes:
        if each.stale or not each.settled:
            print(f"{each.walk}, {each.stride.label}: settled={each.settled}, changed at {each.stale[:3]}")
    dialogs = [outcome for outcome in outcomes if outcome.stride.opens_dialog]
    for what, group, share in (("steps", outcomes, 0.99), ("steps that open a dialog", dialogs, 1)):
        final = sum(not outcome.stale for outcome in group)
        operation = f"{condition}: {what}, as 2 s later"
        yield Row(
            operation, "client", f"{final} of {len(group)}", f"{share:.0%}", final >= share * len(group)
        )
    ours, real = (median_ms(each for each in outcomes if each.walk == walk) for walk in (SKIPPING, WAITING))
    operation = f"{condition}: median in LibreOffice"
    yield harness.faster(operation, "client", ours, "waiting for its timers", real, SPEED_UP[session])
    by_application = defaultdict(list)
    for outcome in outcomes:
        if outcome.walk != WAITING:
            by_application[outcome.stride.label.partition(":")[0]].append(outcome)
    for application, group in by_application.items():
        yield Row(f"{condition}: median in {application}", "client", f"{median_ms(group):.0f} ms")


def ticking(client: osw.Client) -> Row:
    with client.lease() as desktop:
        scenes.show(desktop, "paint(0, 0, 200); GLib.timeout_add(50, lambda: True)")
        desktop.settle()
        ms = harness.median_ms(lambda: desktop.step(actions.press("a"), observe=SCREEN), runs=15)
    return harness.at_most("a step in a window with an idle timer", "client", ms, TICKING_MS, "ms")


def measure(setting: Setting) -> Iterable[Row]:
    usual = setting.screen == Setting().screen  # The other applications' steps click at fixed points.
    office = walkabout.OFFICE if usual else ("Calc", "Writer")
    shell = ["GNOME Shell"] if setting.session == "ubuntu" else []
    groups = {SKIPPING: office, WAITING: office, "The web": ("Chromium", "GTK", *shell)}
    if usual:
        groups["Editors"] = "GIMP", "VS Code"
    with harness.services(setting) as client, ExitStack() as leases:
        yield ticking(client)
        walks = {}
        for name, applications in groups.items():
            desktop = leases.enter_context(client.lease())
            if name == WAITING:
                walkabout.start_libreoffice_with_real_timers(desktop)
            walks[name] = desktop, walkabout.walkabout(desktop, None, SEED, applications)
        for condition, steps in STEPS.items():
            count = steps if usual else steps // 2
            parts = {name: (desktop, islice(strides, count)) for name, (desktop, strides) in walks.items()}
            with ExitStack() as stack:
                if condition != "idle":
                    stack.enter_context(load(spinners_a_core=1))
                outcomes = list(compare_steps(parts))
            yield from report(condition, outcomes, setting.session)


if __name__ == "__main__":
    harness.main(measure)

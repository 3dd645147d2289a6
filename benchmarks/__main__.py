"""Every benchmark: at the size of the targets, then at other screens and with larger files."""

import argparse
import sys
import traceback
from importlib import import_module

from benchmarks.harness import SCREENS, Row, Setting, show

ON_SCREENS = ("screenshots", "input", "trees", "streams", "settling", "revert", "episodes")
ON_FILES = ("trees", "metrics", "metrics_other")
NAMES = (*dict.fromkeys((*ON_SCREENS, *ON_FILES)), "vm_revert")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=NAMES, nargs="+", default=NAMES)
    parser.add_argument("--targets", action="store_true", help="only 1080p and files of the usual size")
    parser.add_argument("--no-peers", action="store_true", help="do not install and time other products")
    arguments = parser.parse_args()
    peers = not arguments.no_peers
    rounds = {"1080p": (Setting(peers=peers), NAMES)}
    if not arguments.targets:
        rounds |= {screen: (Setting(SCREENS[screen], peers=peers), ON_SCREENS) for screen in ("720p", "4k")}
        rounds["ten times the usual size"] = Setting(scale=10, peers=peers), ON_FILES
    rows: list[Row] = []
    broken = []
    for label, (setting, names) in rounds.items():
        for name in (name for name in names if name in arguments.only):
            print(f"\n{name}, {label}", flush=True)
            try:
                measured = list(import_module(f"benchmarks.{name}").measure(setting))
            except Exception:
                traceback.print_exc()
                broken.append(f"{name} ({label})")
                continue
            show(measured)
            rows += measured
    judged = [row.met for row in rows if row.met is not None]
    print(f"\n{sum(judged)} of {len(judged)} targets were met.")
    sys.exit(f"These benchmarks failed: {', '.join(broken)}." if broken else 0)


if __name__ == "__main__":
    main()

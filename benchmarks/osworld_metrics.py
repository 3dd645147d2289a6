"""OSWorld's own metrics (desktop-env 1.0.2), in a process and an environment of their own."""

import json
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness import peer_environment

_LIBRARIES = (
    "pandas==2.2.3", "openpyxl", "formulas", "xmltodict", "lxml", "cssselect", "rapidfuzz", "tldextract",
    "python-docx", "python-pptx", "odfpy", "scikit-image", "pillow",
)  # fmt: skip


@dataclass(frozen=True)
class Outcome:
    score: float | None
    """None if the metric raised `error`."""
    error: str
    ms: float


@dataclass(frozen=True)
class OSWorld:
    process: "subprocess.Popen[str]"
    called: set[str] = field(default_factory=set)

    def score(self, func: str, sides: Sequence[Any], options: Mapping[str, Any]) -> Outcome:
        """Only the call itself is timed, not imports or the way to the other process."""
        assert self.process.stdin and self.process.stdout
        self.called.add(func)
        print(json.dumps([func, sides, options], default=str), file=self.process.stdin, flush=True)
        return Outcome(**json.loads(self.process.stdout.readline()))


@contextmanager
def osworld(
    name: str = "osworld-office",
    modules: Sequence[str] = ("table", "docs", "slides", "libreoffice"),
    libraries: Sequence[str] = _LIBRARIES,
) -> Iterator[OSWorld]:
    """The metrics of some of its modules, given the libraries that those import."""
    python = peer_environment(name, ["--no-deps", "desktop-env==1.0.2"], libraries) / "bin" / "python"
    command = [python, "-I", Path(__file__).with_name("osworld_metrics_server.py"), *modules]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        process.stdout.readline()  # Until then its imports would take a core from our first row.
        yield OSWorld(process)

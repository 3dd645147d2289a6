"""OSWorld's own metrics (desktop-env 1.0.2), as `rescore --reference` runs them, on files of our own."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from osw_evaluator.osworld.process import MetricProcess, ReferenceScore


@dataclass(frozen=True)
class OSWorld:
    process: MetricProcess
    called: set[str] = field(default_factory=set)

    def score(self, func: str, sides: Sequence[Any], options: Mapping[str, Any]) -> ReferenceScore:
        """Each file goes with those that begin with its name, such as a workbook's printed sheets."""
        self.called.add(func)
        values = [value for side in sides for value in (side if isinstance(side, list) else [side])]
        paths = [value for value in values if isinstance(value, Path)]
        files = [file for path in paths for file in path.parent.glob(f"{glob.escape(path.stem)}*")]
        named = {file.as_posix().lstrip("/"): file for file in files if file.is_file()}
        return self.process.score(func, sides, options, named)


@contextmanager
def osworld() -> Iterator[OSWorld]:
    """One process for all calls, with room for the largest files that the benchmarks make."""
    with MetricProcess(seconds=3600, memory_bytes=16 * 2**30) as process:
        yield OSWorld(process)

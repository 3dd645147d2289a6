"""A whole run: workers take the unfinished episodes in turn."""

import errno
import queue
import shutil
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from osw._core.home import home_dir
from osw.errors import CancelledError, LimitError, PreconditionError
from osw.records.episode import EpisodeRecord
from osw.records.run_folder import PRIVATE, RunFolder
from osw.runner.plan import deserves_retry, resume
from osw.runner.settings import PlannedEpisode
from osw.runner.worker import Worker
from osw.scope import Scope, current_scope

MIN_FREE_BYTES = 16 * 2**20


@contextmanager
def open_run_folder(folder: Path) -> Iterator[RunFolder]:
    """Yield a run's folder, locked so that only this process writes to it until the block ends."""
    try:
        (folder / PRIVATE).mkdir(parents=True, exist_ok=True)
        with FileLock(folder / PRIVATE / "lock", timeout=3):
            yield RunFolder(folder)
    except Timeout:
        raise PreconditionError(
            f"Another run is writing to {folder}; wait for it, or give another --out."
        ) from None
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise _disk_full(folder) from None
        raise


def _disk_full(folder: Path) -> LimitError:
    return LimitError(f"The disk of {folder} is full; free some space, and run the same command to resume.")


class Run:
    def __init__(self, results: RunFolder, episodes: Sequence[PlannedEpisode], retries: int) -> None:
        self._results = results
        self._retries = retries
        self._pending: queue.SimpleQueue[PlannedEpisode] = queue.SimpleQueue()
        self.earlier: list[EpisodeRecord] = []
        """The results that the folder already held."""
        for planned in episodes:
            if record := resume(results, planned, retries):
                self.earlier.append(record)
            else:
                self._pending.put(planned)

    def play(self, make_worker: Callable[[], Worker], workers: int) -> Generator[EpisodeRecord, None, None]:
        """Yield each result as it is stored. Closing this stops the workers and frees their desktops."""
        scope = Scope()
        finished: queue.SimpleQueue[EpisodeRecord | BaseException | None] = queue.SimpleQueue()

        def work() -> None:
            try:
                with scope.entered(), suppress(queue.Empty, CancelledError), closing(make_worker()) as worker:
                    while True:
                        finished.put(self._episode(worker, self._pending.get_nowait()))
            except BaseException as error:
                finished.put(error)
            finished.put(None)

        threads = [
            threading.Thread(target=work, daemon=True) for _ in range(min(workers, self._pending.qsize()))
        ]
        for thread in threads:
            thread.start()
        try:
            for _ in threads:
                while (item := finished.get()) is not None:
                    if isinstance(item, BaseException):
                        raise item
                    yield item
        finally:
            scope.cancel()
            for thread in threads:
                thread.join()

    def _episode(self, worker: Worker, planned: PlannedEpisode) -> EpisodeRecord:
        key = planned.key
        while True:
            current_scope().check()
            self._require_space()
            folder = self._results.begin(key)
            record = worker.play(planned, folder)
            if record.status != "scored":
                # If an interruption or a full disk caused the failure, it must not be recorded.
                current_scope().check()
                self._require_space()
            self._results.end(folder, record)
            if not deserves_retry(self._results, key, record, self._retries):
                self._results.publish(key, folder)
                return record

    def _require_space(self) -> None:
        for folder in (self._results.folder, home_dir()):
            if shutil.disk_usage(folder).free < MIN_FREE_BYTES:
                raise _disk_full(folder)

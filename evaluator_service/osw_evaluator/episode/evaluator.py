"""Setting a task up before the agent's turn, and scoring the desktop after it."""

import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from osw import evidence
from osw.client.guest import Guest
from osw.errors import LimitError
from osw.tasks.task import task_digest
from osw.v1.task_pb2 import TaskEntry
from osw.verdict import Verdict
from osw.version import __version__
from osw_evaluator.context import Context
from osw_evaluator.episode import obstacles, phases, verdicts
from osw_evaluator.episode.collecting import collect, operand_of
from osw_evaluator.episode.open_applications import close_before_setup
from osw_evaluator.judgement import TooSlowError
from osw_evaluator.metric_workers.pool import WorkerPool
from osw_evaluator.needs.probing import installed_programs, require_needs, require_possible
from osw_evaluator.registry import metric
from osw_evaluator.storage.blob_store import TASK_SECONDS, BlobStore
from osw_evaluator.storage.downloads import Downloads
from osw_evaluator.task.plan import Plan, PlannedCheck, read_plan
from osw_evaluator.vocabulary.metric_call import apply_metric
from osw_evaluator.vocabulary.signatures import SIDE_NAMES, signature_of


@dataclass(frozen=True)
class Bundle:
    """A task's JSON, and the hashes of its local files by path."""

    json: str
    files: Mapping[str, str]
    layout: Sequence[TaskEntry] = ()


@dataclass(frozen=True)
class Setup:
    """How a setup went. `failure` is set if the episode cannot begin."""

    failure: Verdict | None
    notes: Sequence[str] = ()
    failed_commands: int = 0
    settled: bool = False
    programs: Sequence[str] = ()


class Evaluator:
    """Sets up and scores episodes. A fault of the task or the desktop is returned as a verdict."""

    def __init__(self, state: Path) -> None:
        self.blobs = BlobStore(state / "blobs")
        self.downloads = Downloads(state / "downloads")
        self._scratch = state / "scratch"
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)
        self.workers = WorkerPool(self._scratch)

    def describe(self, bundle: Bundle) -> tuple[Plan, Verdict | None]:
        """Return the task's plan, and a verdict if no desktop could run the task."""
        plan = read_plan(bundle.json)
        try:
            require_possible(plan.needs())
            with self.context(bundle, None, self._scratch) as context:
                for call in plan.calls():
                    for path in call.resources.local_paths:
                        context.local_files(path)
        except Exception as error:
            return plan, verdicts.from_error(error)
        return plan, None

    def set_up(self, bundle: Bundle, guest: Guest, password: str) -> Setup:
        """Run the task's setup, and check that the desktop is fit for the agent's turn."""
        plan, failure = self.describe(bundle)
        if failure:
            return Setup(failure)
        settled, programs = False, []
        with self.scratch() as folder, self.context(bundle, guest, folder, password) as context:
            try:
                phases.release_input(context)
                require_needs(context, plan.needs())
                # Download the gold files now too, so that a failure does not waste the agent's turn.
                for url, name in plan.downloads().items():
                    self.downloads.get(url, name)
                close_before_setup(context, plan.setup)
                failure = phases.run_steps(plan.setup, context)
                if not failure:
                    phases.require_pyautogui(plan, context)
                    programs = installed_programs(context)
                    settled = guest.settle()
                    phases.require_opened_window(context)
                    self.workers.warm()
            except Exception as error:
                failure = verdicts.from_error(error)
        return Setup(failure, context.notes, context.failed_commands, settled, programs)

    def evaluate(
        self, bundle: Bundle, guest: Guest, password: str, gave_up: bool, programs_before: Sequence[str] = ()
    ) -> tuple[Verdict, bool]:
        """Score the desktop. Returns the verdict, and whether the host may be to blame for a low score."""
        plan, failure = self.describe(bundle)
        if failure:
            return failure, False
        checks: list[evidence.Check] = []
        with self.scratch() as root, self.context(bundle, guest, root, password, scoring=True) as context:
            # If a postconfig cannot install a program, the agent has got in the way: its needs were met.
            context.programs_before = {*programs_before, *(need.provides for need in plan.needs())}
            verdict = verdicts.without_checks(not plan.checks, gave_up) or phases.run_postconfig(
                plan, context
            )
            if verdict is None:
                for index, check in enumerate(plan.checks):
                    sides = [
                        collect(call, context, root, f"checks/{index}/{name}")
                        for name, call in zip(SIDE_NAMES, check.getters, strict=False)
                    ]
                    checks.append(self.judge(check, sides, root, context))
                verdict = conclusion(plan, checks)
            if verdict.score not in (None, 1):
                verdict = obstacles.explained(phases.check_still_there(verdict, context), context)
            verdict = dataclasses.replace(verdict, notes=(*context.notes, *plan.findings.notes()))
            digest = task_digest(plan.config, dict(bundle.files))
            record = evidence.Evidence(
                __version__, plan.config, digest, dict(bundle.files), gave_up, checks, verdict
            )
            return self._store_evidence(record, root), obstacles.is_obstructed(verdict, context)

    def judge(
        self, check: PlannedCheck, sides: list[evidence.Side], root: Path, context: Context
    ) -> evidence.Check:
        """Apply one check's metric to what its getters returned."""
        verdict = next((side.failure for side in sides if side.failure), None)
        if verdict is None:
            try:
                operands = [operand_of(side, root) for side in sides]
                if runs_in_desktop(check.func):
                    with obstacles.in_desktop(context):
                        score = apply_metric(check.func, operands, check.options, context)
                else:
                    score = self.workers.score(check.func, operands, check.options)
                verdict = Verdict("scored", score.value, score.reason)
            except (LimitError, TooSlowError) as error:
                # This scores 0, since an error would give the agent that left the result a second try.
                verdict = Verdict("scored", 0.0, f"the result is too large to judge: {error}")
            except Exception as error:
                verdict = verdicts.from_error(error)
        return evidence.Check(check.func, check.options, sides, verdict)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def context(
        self, bundle: Bundle, guest: Guest | None, folder: Path, password: str = "", *, scoring: bool = False
    ) -> Context:
        files = {path: self.blobs.get(sha256, TASK_SECONDS) for path, sha256 in bundle.files.items()}
        return Context(
            guest,
            folder,
            password=password,
            scoring=scoring,
            files=files,
            layout=bundle.layout,
            download=self.downloads.get,
            in_worker=self.workers.run,
        )

    def _store_evidence(self, record: evidence.Evidence, root: Path) -> Verdict:
        """Store the evidence as a blob, and return the verdict with that blob's hash."""
        members = {
            name: root / name for check in record.checks for side in check.sides for name in side.files
        }
        verdict = record.verdict
        try:
            evidence.write_evidence(root / evidence.FILE_NAME, record, members)
            return dataclasses.replace(verdict, evidence=self.blobs.adopt(root / evidence.FILE_NAME))
        except (LimitError, OSError) as error:
            return dataclasses.replace(verdict, notes=(*verdict.notes, f"No evidence was kept: {error}"))


def runs_in_desktop(func: str) -> bool:
    return signature_of(metric.find(func)).takes_context


def conclusion(plan: Plan, checks: Sequence[evidence.Check]) -> Verdict:
    funcs, parts = [check.func for check in checks], [check.verdict for check in checks]
    return verdicts.combine(plan.valid().evaluator.conj, funcs, parts)

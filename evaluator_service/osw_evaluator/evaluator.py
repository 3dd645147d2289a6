"""An episode's two ends, the setup and the scoring; and scoring again from evidence."""

import dataclasses
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from osw import evidence
from osw.errors import LimitError
from osw.guest import Guest
from osw.tasks import task_digest
from osw.verdict import Verdict
from osw.version import __version__
from osw_evaluator import requirements, verdicts
from osw_evaluator.blob_store import TASK_SECONDS, BlobStore
from osw_evaluator.collecting import collect, operand_of
from osw_evaluator.context import Context
from osw_evaluator.downloads import Downloads
from osw_evaluator.judgement import MissingError, TaskError
from osw_evaluator.plan import Call, Check, Plan, read_plan
from osw_evaluator.registry import metric
from osw_evaluator.scoring import apply_metric
from osw_evaluator.signatures import signature_of
from osw_evaluator.workers import Workers

SIDE_NAMES = ("result", "expected")


@dataclass(frozen=True)
class Bundle:
    """A task's JSON, and the hashes of its local files by path."""

    json: str
    files: Mapping[str, str]


class Evaluator:
    """Whatever goes wrong with a task or a desktop comes back as a verdict."""

    def __init__(self, state: Path) -> None:
        self.blobs = BlobStore(state / "blobs")
        self.downloads = Downloads(state / "downloads")
        self._scratch = state / "scratch"
        shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch.mkdir(exist_ok=True)
        self.workers = Workers(self._scratch)

    def describe(self, bundle: Bundle) -> tuple[Plan, Verdict | None]:
        """The plan, and why it can run on no desktop, if so."""
        plan = read_plan(bundle.json)
        try:
            requirements.require_possible(requirements.needs_of(plan))
            with self.context(bundle, None, self._scratch) as context:
                for call in plan.calls():
                    for path in call.resources.local_paths:
                        context.local_files(path)
        except Exception as error:
            return plan, verdicts.from_error(error)
        return plan, None

    def set_up(self, bundle: Bundle, guest: Guest, password: str) -> tuple[Verdict | None, list[str]]:
        """Why the episode cannot begin, if so, and the notes."""
        plan, failure = self.describe(bundle)
        if failure:
            return failure, []
        with self.scratch() as folder, self.context(bundle, guest, folder, password) as context:
            try:
                requirements.require(context, requirements.needs_of(plan))
                # The gold too: an agent's turn that cannot be scored is wasted.
                for url, name in plan.downloads().items():
                    self.downloads.get(url, name)
                failure = _run_steps(plan.setup, context)
                if not failure:
                    guest.settle()
                    failure = _lost_window(context)
                    self.workers.warm()
            except Exception as error:
                failure = verdicts.from_error(error)
        return failure, context.notes

    def evaluate(self, bundle: Bundle, guest: Guest, password: str, gave_up: bool) -> Verdict:
        plan, failure = self.describe(bundle)
        if failure:
            return failure
        checks: list[evidence.Check] = []
        with self.scratch() as root, self.context(bundle, guest, root, password, scoring=True) as context:
            verdict = verdicts.without_checks(not plan.checks, gave_up) or _wind_up(plan, context)
            if verdict is None:
                for index, check in enumerate(plan.checks):
                    sides = [
                        collect(call, context, root, f"checks/{index}/{name}")
                        for name, call in zip(SIDE_NAMES, check.getters, strict=False)
                    ]
                    checks.append(self.judge(check, sides, root, context))
                verdict = conclusion(plan, checks)
            if verdict.score is not None and verdict.score < 1:
                verdict = _doubt(context) or verdict
            verdict = dataclasses.replace(verdict, notes=(*context.notes, *plan.findings.notes()))
            digest = task_digest(plan.config, dict(bundle.files))
            record = evidence.Evidence(
                __version__, plan.config, digest, dict(bundle.files), gave_up, checks, verdict
            )
            return self._keep(record, root)

    def judge(self, check: Check, sides: list[evidence.Side], root: Path, context: Context) -> evidence.Check:
        verdict = next((side.failure for side in sides if side.failure), None)
        if verdict is None:
            try:
                operands = [operand_of(side, root) for side in sides]
                if runs_in_desktop(check.func):
                    score = apply_metric(check.func, operands, check.options, context)
                else:
                    score = self.workers.score(check.func, operands, check.options)
                verdict = verdicts.scored(score)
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
            download=self.downloads.get,
            in_worker=self.workers.run,
        )

    def _keep(self, record: evidence.Evidence, root: Path) -> Verdict:
        """The verdict, with the hash of its evidence."""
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


def _wind_up(plan: Plan, context: Context) -> Verdict | None:
    """Wait for what the agent left running, and run the postconfig."""
    try:
        if not context.guest.settle():
            context.note("The desktop had not settled when the scoring began.")
    except Exception as error:
        return verdicts.from_error(error)
    return _run_steps(plan.postconfig, context)


def _run_steps(calls: Sequence[Call], context: Context) -> Verdict | None:
    """The verdict, if a step ends the episode."""
    for call in calls:
        context.opened = None
        try:
            call(context)
        except Exception as error:
            if isinstance(error, MissingError) and not context.scoring:
                return verdicts.from_error(TaskError(str(error)), call)
            return verdicts.from_error(error, call)
    return None


def _lost_window(context: Context) -> Verdict | None:
    """The verdict, if the application that the setup ended by opening has crashed or been killed since."""
    opened = context.opened
    if opened and not any(window.pid == opened.pid for window in context.guest.windows()):
        return Verdict("infra_error", None, f"The application of {opened.title!r} ended during the setup.")
    return None


def _doubt(context: Context) -> Verdict | None:
    """Why a low score may not be the agent's, if so."""
    if context.doubt:
        return Verdict("infra_error", None, f"{context.doubt}, so the agent's work may not have been saved.")
    try:
        context.guest.windows()
    except Exception as error:
        return verdicts.from_error(error)
    return None

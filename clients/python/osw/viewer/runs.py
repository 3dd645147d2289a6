"""What the page reads of finished runs. Each method takes a request's query."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path, PurePosixPath
from typing import Any

from osw import evidence
from osw._core.terminal import score_text
from osw.client import scoring
from osw.client.connection import Client
from osw.errors import NotFoundError, OswError
from osw.records import trajectory
from osw.records.report import Summary, caveats_of, make_report
from osw.records.run_folder import RunFolder
from osw.viewer.gestures import gestures

Query = Mapping[str, str]
_PREVIEW_BYTES = 200_000


def _with_score_text(verdict: dict[str, Any]) -> dict[str, Any]:
    score = verdict.get("score")
    return verdict if score is None else verdict | {"score_text": score_text(score)}


def _figures(summary: Summary) -> list[tuple[str | int, str]]:
    """Return the run's main figures, each with its label."""
    score, low, high, mean = (
        "–" if each is None else score_text(each, percent=True)
        for each in (summary.score, *summary.interval, summary.mean_of_scored)
    )
    return [
        (score, f"over all {summary.episodes} episodes"),
        (f"{low} – {high}", "95% interval"),
        (mean, f"mean of the {summary.outcomes['scored']} scored"),
        *(
            (n, status.replace("_", " "))
            for status, n in summary.outcomes.items()
            if n and status != "scored"
        ),
        *caveats_of(summary),
    ]


class Runs:
    def __init__(self, client: Client, folders: Sequence[Path]) -> None:
        self._client = client
        self._runs = {str(number): RunFolder(folder.resolve()) for number, folder in enumerate(folders)}

    def names(self) -> list[str]:
        return [run.folder.name for run in self._runs.values()]

    def table(self, query: Query) -> dict[str, Any]:
        run = self._run(query)
        episodes = list(run.episodes())
        fields = ("status", "score", "steps", "reason", "instruction")
        rows = [
            {"path": key.path.as_posix(), "domain": key.domain, "status": "missing"}
            | ({name: getattr(record, name) for name in fields} if record else {})
            for key, record in episodes
        ]
        return {
            "name": run.folder.name,
            "settings": run.manifest().settings,
            "figures": _figures(make_report(episodes).overall),
            "rows": [_with_score_text(row) for row in rows],
        }

    def episode(self, query: Query) -> dict[str, Any]:
        file = self._file(query, trajectory.FILE)
        run = self._run(query)
        key = next(
            (key for key in run.manifest().episodes() if key.path == Path(query.get("episode", ""))), None
        )
        if not (record := key and run.record(key)):
            raise NotFoundError("That episode has not finished.")
        checks: list[dict[str, Any]] = []
        if (archive := file.with_name(evidence.FILE_NAME)).exists():
            try:
                checks = [asdict(check) for check in evidence.read_evidence(archive).checks]
            except OswError as error:
                record.notes.append(str(error))
        for check in checks:
            check["verdict"] = _with_score_text(check["verdict"])
        for side in (side for check in checks for side in check["sides"]):
            # Send it as text, because a browser's JSON has no NaN and would round a long number.
            side["value"] = json.dumps(side["value"], indent=2, ensure_ascii=False)[:_PREVIEW_BYTES]
        return {
            **_with_score_text(asdict(record)),
            "checks": checks,
            "trajectory": [step | {"gestures": gestures(step)} for step in trajectory.read_steps(file)],
        }

    def screenshot(self, query: Query) -> bytes:
        return self._file(query, query.get("name", "")).read_bytes()

    def member(self, query: Query) -> bytes:
        return evidence.read_member(self._file(query, evidence.FILE_NAME), query.get("name", ""))

    def preview(self, query: Query) -> dict[str, str | None]:
        """Return an evidence file as text, or None as its text if it has no such form."""
        data, text = self.member(query), None
        with suppress(OswError):
            text = scoring.preview(self._client, PurePosixPath(query["name"]).name, data)
        if text is None and b"\0" not in (start := data[:_PREVIEW_BYTES]):
            text = start.decode(errors="replace")
        return {"text": text}

    def _run(self, query: Query) -> RunFolder:
        if not (run := self._runs.get(query.get("run", ""))):
            raise NotFoundError("There is no such run; name its folder: `osw-ctl view DIR`.")
        return run

    def _file(self, query: Query, name: str) -> Path:
        folder = self._run(query).folder
        with suppress(ValueError, OSError):
            path = (folder / query.get("episode", "") / name).resolve()
            if path.is_relative_to(folder) and path.is_file():
                return path
        raise NotFoundError(f"That episode has no {name}.")

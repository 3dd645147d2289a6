"""One attempt at one episode: the loop between an agent and a desktop."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from osw import blobs, errors, evidence
from osw.actions import Action
from osw.agents.base import Agent, AgentError, Prediction
from osw.client import Lease
from osw.compat.actions import WAIT_SECONDS, Signal, translate
from osw.compat.observation import INFO, as_osworld
from osw.episode import Episode, observing
from osw.recording import start_recording, stop_recording
from osw.runner.job import Job, Record, Settings
from osw.runner.trajectory import Trajectory
from osw.scope import current_scope, time_limit
from osw.v1.step_pb2 import StepResponse
from osw.verdict import Verdict

_MOST_ASKED_SECONDS = 600
# A step that takes longer is the desktop's fault, and must not use up the agent's time.
_ACTION_SECONDS = _MOST_ASKED_SECONDS + 180


def _require_brief(action: Action) -> None:
    held = action.press.hold_seconds * (action.press.count or 1)
    if max(action.wait_seconds, held, action.timeout_seconds) > _MOST_ASKED_SECONDS:
        raise errors.LimitError(f"In a run, an action may last at most {_MOST_ASKED_SECONDS} s; split it up.")


class Attempt:
    """Writes the trajectory and the evidence to `folder`, and fills in `record` as it goes."""

    def __init__(self, job: Job, settings: Settings, agent: Agent, folder: Path, record: Record) -> None:
        self._job = job
        self._settings = settings
        self._agent = agent
        self._folder = folder
        self._record = record
        self._trajectory = Trajectory(folder)
        self._results: list[dict[str, Any]] = []

    def play(self, lease: Lease) -> Verdict:
        """Raises OswError if a desktop or a service fails."""
        wanted = self._settings.observe
        observe = observing(tree="tree" in wanted, terminal="terminal" in wanted)
        with self._phase("setup"):
            try:
                episode = lease.start(self._job.task, snapshot=self._settings.snapshot, observe=observe)
            except errors.InvalidArgumentError as error:
                return Verdict("task_error", None, str(error))
        self._record.provenance = MessageToDict(episode.provenance, preserving_proto_field_name=True)
        self._record.notes += episode.notes
        if episode.verdict:
            return episode.verdict
        self._record.first_screenshot = self._trajectory.screenshot(0, episode.observation)
        try:
            with self._recorded(lease):
                gave_up = self._agents_turn(episode, lease.name)
        except AgentError as error:
            return Verdict("agent_error", None, str(error))
        with self._phase("scoring"):
            verdict = episode.finish(gave_up=gave_up)
            if verdict.evidence:
                self._save_evidence(lease, verdict.evidence)
        return verdict

    def _save_evidence(self, lease: Lease, sha256: str) -> None:
        """A verdict stands without it: to play again would give the agent a second try."""
        for pause in (0, 1, 2):
            current_scope().sleep(pause)
            try:
                return blobs.download(lease.client, sha256, self._folder / evidence.FILE_NAME)
            except errors.OswError as error:
                cause = error
        self._record.notes.append(f"The evidence was lost: {cause}")
        return None

    def note_failure(self, reason: str) -> None:
        self._trajectory.error(reason)

    def _agents_turn(self, episode: Episode, desktop: str) -> bool:
        """Return whether the agent gave up."""
        with time_limit(self._settings.timeout) as turn:
            try:
                with self._thinking():
                    self._agent.reset(self._job.task, desktop, self._folder / "runtime.log")
                while self._record.steps < self._settings.max_steps:
                    prediction = self._predict(episode)
                    for action in prediction.actions:
                        if (signal := self._act(episode, action, prediction.response)) in INFO:
                            return signal == "FAIL"
            except errors.OswError:
                if turn.remaining() > 0.1:  # A service may see the deadline a moment early.
                    raise
                raise AgentError(
                    f"The agent used up the {self._settings.timeout:g} s of --timeout."
                ) from None
        self._record.notes.append(f"The agent used all of its {self._settings.max_steps} steps.")
        return False

    def _predict(self, episode: Episode) -> Prediction:
        self._record.steps += 1
        observation = as_osworld(episode.observation, episode.instruction)
        if "screenshot" not in self._settings.observe:
            observation["screenshot"] = None
        results, self._results = self._results, []
        observation |= {"results": results, "exe_result": "".join(each["output"] for each in results)}
        with self._thinking():
            return self._agent.predict(observation)

    def _act(self, episode: Episode, action: Any, response: Any) -> Signal | None:
        signal = None
        with self._phase("actions"), time_limit(_ACTION_SECONDS):
            try:
                translated = translate(action)
                for each in translated.actions:
                    _require_brief(each)
                signal = translated.signal
                if signal in INFO and self._settings.agent.name != "human":
                    reply = StepResponse(observation=episode.observation)
                else:
                    pause = (
                        (self._settings.pause or WAIT_SECONDS) if signal == "WAIT" else self._settings.pause
                    )
                    reply = episode.step(*translated.actions, pause=pause)
            except (errors.InvalidArgumentError, errors.LimitError) as error:
                reply = episode.step()
                reply.result.error = str(error)
        result, seen = reply.result, reply.observation
        screenshot = seen.screenshot.data if "screenshot" in self._settings.observe else None
        cursor = seen.cursor.x, seen.cursor.y
        self._results.append(
            {"error": result.error, "output": result.output, "cursor": cursor, "screenshot": screenshot}
        )
        self._trajectory.step(self._record.steps, action, response, signal, reply)
        return signal

    @contextmanager
    def _thinking(self) -> Iterator[None]:
        outer, limit = current_scope(), self._settings.step_timeout
        try:
            with self._phase("agent"), time_limit(limit):
                yield
        except errors.DeadlineError:
            outer.check()
            raise AgentError(f"The agent gave no answer in the {limit:g} s of --step-timeout.") from None

    @contextmanager
    def _recorded(self, lease: Lease) -> Iterator[None]:
        if self._settings.record:
            start_recording(lease)
        try:
            yield
        finally:
            try:
                if self._settings.record and not current_scope().cancelled:
                    stop_recording(lease, self._folder / "recording.mp4")
            except errors.OswError as error:
                self._record.notes.append(f"The recording was lost: {error}")

    @contextmanager
    def _phase(self, name: str) -> Iterator[None]:
        start, seconds = time.monotonic(), self._record.seconds
        try:
            yield
        finally:
            seconds[name] = round(seconds.get(name, 0) + time.monotonic() - start, 4)

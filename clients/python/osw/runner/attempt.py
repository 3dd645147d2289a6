"""One attempt at one episode: the loop between an agent and a desktop."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from google.protobuf.json_format import MessageToDict

from osw import errors, evidence
from osw.agents.base import Agent, AgentError, Prediction
from osw.client.connection import Lease
from osw.client.episode import Episode, observing
from osw.compat.step import Step, as_osworld, take_step
from osw.recording import start_recording, stop_recording
from osw.records.episode import EpisodeRecord
from osw.records.trajectory import Trajectory
from osw.rpc import blobs
from osw.runner.settings import PlannedEpisode, Settings
from osw.scope import Scope, current_scope, time_limit
from osw.tree import to_xml
from osw.v1.step_pb2 import Observation, StepResponse
from osw.verdict import Verdict

# A longer action is refused or cancelled, so that it does not use up all of the agent's time.
_MAX_ACTION_SECONDS = 600
# Once there is a verdict, an interruption waits for the calls that remain, each of which has this limit.
_AFTER_VERDICT_SECONDS = 600


def _is_blank(action: Any) -> bool:
    return action is None or (isinstance(action, str) and not action.strip())


class Attempt:
    """Writes the trajectory and the evidence to `folder`, and fills in `record` as it goes."""

    def __init__(
        self, planned: PlannedEpisode, settings: Settings, agent: Agent, folder: Path, record: EpisodeRecord
    ) -> None:
        self._planned = planned
        self._settings = settings
        self._agent = agent
        self._folder = folder
        self._record = record
        self._trajectory = Trajectory(folder)
        self._results: list[dict[str, Any]] = []
        self._screenshot: bytes | None = None
        self._first_refusal = ""

    def play(self, lease: Lease) -> Verdict:
        """Play the episode and return its verdict.

        Raises OswError if a desktop or a service fails, and PreconditionError, before the agent's turn,
        if the episode would not start or be scored as the run's others are.
        """
        task, snapshot, conditions = self._planned.task, self._settings.snapshot, self._planned.conditions
        wanted = self._settings.observe
        observe = observing(tree="tree" in wanted, terminal="terminal" in wanted)
        with self._phase("setup"):
            conditions.require_scorer(lease.client)
            conditions.require_start(lease, snapshot, task)
            try:
                episode = lease.start(task, snapshot=snapshot, observe=observe)
            except errors.InvalidArgumentError as error:
                return Verdict("task_error", None, str(error))
        self._record.provenance = MessageToDict(episode.provenance, preserving_proto_field_name=True)
        self._record.notes += episode.notes
        self._record.failed_commands = episode.failed_commands
        if episode.verdict:
            return episode.verdict
        conditions.require_start(lease, snapshot, task)  # It may have changed just before the revert.
        conditions.require_image(episode.provenance.image)
        self._record.first_screenshot = self._trajectory.screenshot(0, episode.observation)
        self._keep_screenshot(episode.observation)
        try:
            with self._recorded(lease):
                gave_up = self._agents_turn(episode, lease.name)
        except AgentError as error:
            return Verdict("agent_error", None, str(error))
        with self._phase("scoring"):
            verdict = episode.verdict or episode.finish(gave_up=gave_up)
            if verdict.evidence:
                self._save_evidence(lease, verdict.evidence)
            if verdict.status == "scored":
                verdict = self._confirm_scorer(lease, verdict)
        return self._remark_on_inaction(verdict)

    def _confirm_scorer(self, lease: Lease, verdict: Verdict) -> Verdict:
        """Return the verdict, or an infra_error if the run's scorer was replaced during the episode."""
        try:
            with Scope(_AFTER_VERDICT_SECONDS).entered():
                self._planned.conditions.require_scorer(lease.client)
        except errors.PreconditionError as error:
            return Verdict("infra_error", None, str(error))
        except errors.OswError as error:  # To play again would give the agent a second try.
            self._record.notes.append(f"The scorer could not be confirmed after the episode: {error}")
        self._record.scorer = self._planned.conditions.scorer
        return verdict

    def _remark_on_inaction(self, verdict: Verdict) -> Verdict:
        """Return the verdict, with a remark if nothing that the agent sent reached the desktop."""
        if self._record.every_turn_empty:
            remark = "Every turn of the agent was empty; its words are in the trajectory."
        elif self._record.every_action_refused:
            remark = f"Every action was refused or failed (the first: {self._first_refusal:.200})."
        else:
            return verdict
        if verdict.score == 0:
            return dataclasses.replace(verdict, reason=f"{remark} The check says: {verdict.reason}")
        return dataclasses.replace(verdict, notes=(*verdict.notes, remark))

    def _save_evidence(self, lease: Lease, sha256: str) -> None:
        """Download the evidence. A failure is only noted, since a retry would give the agent a second try."""
        for pause in (0, 1, 2):
            time.sleep(pause)
            try:
                with Scope(_AFTER_VERDICT_SECONDS).entered():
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
                with self._waiting_for_agent():
                    self._agent.reset(self._planned.task, desktop, self._folder / "runtime.log")
                while self._record.steps < self._settings.max_steps:
                    prediction = self._predict(episode)
                    if all(map(_is_blank, prediction.actions)):
                        self._record_empty_turn(episode, prediction.response)
                        continue
                    for action in prediction.actions:
                        step = self._act(episode, action, prediction.response)
                        if step.done:
                            return step.signal == "FAIL"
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
        observation["screenshot"] = self._screenshot
        if "tree" in self._settings.observe and observation["accessibility_tree"] is None:
            observation["accessibility_tree"] = to_xml(episode.observation.tree)  # A root with no children.
        results, self._results = self._results, []
        observation |= {"results": results, "exe_result": "".join(each["output"] for each in results)}
        with self._waiting_for_agent():
            return self._agent.predict(observation)

    def _record_empty_turn(self, episode: Episode, response: Any) -> None:
        self._record.empty_turns += 1
        reply = StepResponse(observation=episode.observation)
        self._trajectory.step(self._record.steps, None, response, Step(reply, None, done=False))

    def _act(self, episode: Episode, action: Any, response: Any) -> Step:
        with self._phase("actions"):
            step = take_step(episode, action, self._settings.pause, _MAX_ACTION_SECONDS)
        result, seen = step.reply.result, step.reply.observation
        if step.signal is None:
            self._record.actions += 1
            if result.error and not episode.verdict:
                self._record.refused_actions += 1
                self._first_refusal = self._first_refusal or result.error
        if not self._keep_screenshot(seen):
            result.error = f"{result.error} There is no new screenshot; this is the last one.".strip()
        cursor = seen.cursor.x, seen.cursor.y
        self._results.append(
            {"error": result.error, "output": result.output, "cursor": cursor, "screenshot": self._screenshot}
        )
        self._trajectory.step(self._record.steps, action, response, step)
        return step

    def _keep_screenshot(self, observation: Observation) -> bool:
        """Keep the screenshot to show the agent next. Return False if it wants one and there is none."""
        if "screenshot" not in self._settings.observe:
            return True
        self._screenshot = observation.screenshot.data or self._screenshot
        return bool(observation.screenshot.data)

    @contextmanager
    def _waiting_for_agent(self) -> Iterator[None]:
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

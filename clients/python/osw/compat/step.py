"""One step of an OSWorld-style agent. Runs, task checks, DesktopEnv and Gymnasium all step through here."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from osw.actions import Action
from osw.client.episode import Episode
from osw.client.guest import Guest
from osw.compat.actions import Signal, translate
from osw.errors import DeadlineError, InvalidArgumentError, LimitError
from osw.scope import current_scope, time_limit
from osw.tree import to_xml
from osw.v1.step_pb2 import Observation, ObservationOptions, SettleOptions, StepResponse

# The `info` of the steps that end an episode.
INFO: dict[Signal | None, dict[str, bool]] = {"DONE": {"done": True}, "FAIL": {"fail": True}}
_WAIT_SECONDS = 2  # OSWorld's default pause.
_OBSERVING_SECONDS = 180  # What a step may take on top of its action, to settle and observe.


@dataclass(frozen=True)
class Step:
    """What came of an action. `done` says that the agent's turn is over."""

    reply: StepResponse
    signal: Signal | None
    done: bool


@dataclass
class NoTask:
    """Takes the place of an episode on a desktop that has been given no task."""

    desktop: Guest
    observe: ObservationOptions
    observation: Observation = field(default_factory=Observation)
    verdict: None = None

    def step(self, *actions: Action, pause: float) -> StepResponse:
        return self.desktop.step(*actions, observe=self.observe, settle=SettleOptions(min_seconds=pause))


def take_step(episode: Episode | NoTask, action: object, pause: float = 0, max_seconds: float = 0) -> Step:
    """Perform an action in any form that `translate` reads, wait at least `pause` seconds, and observe.

    WAIT, DONE and FAIL send no input. WAIT lasts for `pause`, as in OSWorld, or for 2 s if that is 0.
    The turn is over after DONE or FAIL, and after a step that ended the episode.

    An action that is wrong, too large, or longer than `max_seconds` (if given) raises nothing. The cause is
    in the reply's `result.error`, and the turn goes on. Other errors are those of `Episode.step`.
    """

    def send(*actions: Action) -> StepResponse:
        with time_limit(max_seconds + _OBSERVING_SECONDS) if max_seconds else nullcontext():
            return episode.step(*actions, pause=pause or (_WAIT_SECONDS if signal == "WAIT" else 0))

    signal = None
    try:
        translated = translate(action)
        signal = translated.signal
        if max_seconds and any(_seconds(each) > max_seconds for each in translated.actions):
            raise LimitError(f"In a run, an action may last at most {max_seconds:g} s; split it up.")
        reply = send(*translated.actions)
    except (InvalidArgumentError, LimitError, DeadlineError) as error:
        current_scope().check()  # If the caller's own time is up, the action is not to blame.
        try:
            reply = send()
        except LimitError:  # The agent has made its desktop too large to observe.
            reply = StepResponse(observation=episode.observation)
        reply.result.error = str(error)
    return Step(reply, signal, done=signal in INFO or episode.verdict is not None)


def as_osworld(observation: Observation, instruction: str | None) -> dict[str, Any]:
    """Return OSWorld's dict. An unreadable tree is given as an empty one, as agents parse it unchecked."""
    tree_was_wanted = observation.HasField("tree") or observation.tree_error
    return {
        "screenshot": observation.screenshot.data if observation.HasField("screenshot") else None,
        "accessibility_tree": to_xml(observation.tree) if tree_was_wanted else None,
        "terminal": observation.terminal if observation.HasField("terminal") else None,
        "instruction": instruction,
    }


def _seconds(action: Action) -> float:
    """Return how long the action says that it may last."""
    held = action.press.hold_seconds * (action.press.count or 1)
    return max(action.wait_seconds, held, action.timeout_seconds)

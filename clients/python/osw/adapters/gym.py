"""A Gymnasium environment: `gymnasium.make("osw.adapters.gym:osw/Desktop-v0", tasks=...)`."""

import string
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from osw.client.connection import Client
from osw.client.episode import Episode, observing
from osw.client.lease_keeper import LeaseKeeper
from osw.compat.step import take_step
from osw.errors import NotFoundError, PreconditionError
from osw.images import decode, image_options
from osw.tasks.discovery import StrPath
from osw.tasks.task import load_tasks
from osw.tree import to_table
from osw.verdict import NotScoredError

Pixels = NDArray[np.uint8]
_MAX_SOURCE = 10_000


class DesktopGym(gymnasium.Env[Pixels, Any]):
    """An environment whose observations are RGB pixels, and whose actions are those of `DesktopEnv.step`.

    `size` is that of an observation; actions are always in the screen's own pixels. `tree` adds the tree's
    table to `info`. An episode that cannot be scored raises NotScoredError, so that a broken machine never
    teaches a policy anything. Nothing connects before the first reset, so a vector environment may fork.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 2}  # noqa: RUF012

    def __init__(
        self,
        tasks: StrPath | Sequence[StrPath] = "@examples",
        assets: StrPath | None = None,
        size: tuple[int, int] = (1920, 1080),
        max_steps: int = 15,
        tree: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 255, (size[1], size[0], 3), np.uint8)
        self.action_space = gymnasium.spaces.Text(_MAX_SOURCE, charset=string.printable)
        self.render_mode = render_mode
        self._tasks = {task.id: task for task in load_tasks(tasks, assets)}
        self._observe = observing(screenshot=image_options("raw", size=size), tree=tree)
        self._max_steps = max_steps
        self._steps = 0
        self._keeper = LeaseKeeper(Client.lease)
        self._episode: Episode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Pixels, dict[str, Any]]:
        """Start the task `options["task_id"]`, or a random one. Raises NotFoundError for an unknown id."""
        super().reset(seed=seed)
        task_id = (options or {}).get("task_id") or list(self._tasks)[
            self.np_random.integers(len(self._tasks))
        ]
        if task_id not in self._tasks:
            raise NotFoundError(f"There is no task {task_id!r} among this environment's.")
        self._episode, self._steps = None, 0
        self._episode = episode = self._keeper.lease().start(self._tasks[task_id], observe=self._observe)
        if episode.verdict:
            raise NotScoredError(episode.verdict)
        return self._pixels_and_info(episode)

    def step(self, action: Any) -> tuple[Pixels, float, bool, bool, dict[str, Any]]:
        """Take a step. The last one's reward is the score. A bad action sets `info["action_error"]`."""
        episode = self._episode
        if episode is None or episode.verdict:
            raise PreconditionError("There is no episode under way; call reset().")
        step = take_step(episode, action)
        self._steps += 1
        pixels, info = self._pixels_and_info(episode)
        info["action_error"] = step.reply.result.error
        if not step.done and self._steps < self._max_steps:
            return pixels, 0.0, False, False, info
        verdict = episode.finish(gave_up=step.signal == "FAIL")
        if verdict.score is None:
            raise NotScoredError(verdict)
        return pixels, verdict.score, step.done, not step.done, {**info, "reason": verdict.reason}

    def render(self) -> Any:
        """Return the last observation's pixels, or None without a `render_mode` or an episode."""
        return self._pixels_and_info(self._episode)[0] if self._episode and self.render_mode else None

    def close(self) -> None:
        """Give the desktop back, and close the connection."""
        self._episode = None
        self._keeper.close()

    def _pixels_and_info(self, episode: Episode) -> tuple[Pixels, dict[str, Any]]:
        observation = episode.observation
        info = {"task_id": episode.task_id, "instruction": episode.instruction}
        if observation.HasField("tree") or observation.tree_error:
            info["tree"] = to_table(observation.tree)
        return np.array(decode(observation.screenshot)), info


gymnasium.register("osw/Desktop-v0", entry_point=f"{__name__}:DesktopGym", nondeterministic=True)

"""OSWorld's `DesktopEnv`, over our own client."""

import os
import weakref
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from osw import errors
from osw._core.terminal import progress
from osw.client.connection import Client, Lease
from osw.client.episode import Episode, observing
from osw.client.lease_keeper import LeaseKeeper
from osw.compat.actions import translate
from osw.compat.controller import Controller
from osw.compat.step import INFO, NoTask, as_osworld, take_step
from osw.local import pools
from osw.local.pools import INIT_STATE, PoolConfig
from osw.tasks.task import load_task
from osw.v1.step_pb2 import ObservationOptions, SettleOptions
from osw.verdict import NotScoredError, Verdict

_ACTION_SPACES = ("pyautogui", "computer_13", "claude_computer_use", "autoglm_computer_use")
_SCREEN = (int(os.environ.get("SCREEN_WIDTH", 1920)), int(os.environ.get("SCREEN_HEIGHT", 1080)))


def _acquire(config: PoolConfig, session: str | None, client: Client) -> Lease:
    if client.is_local and config.provider == "sandbox":
        chosen = pools.load(pools.default_name())
        if chosen.provider == "sandbox":
            config = chosen if config == PoolConfig() else replace(chosen, screen=config.screen)
    config = replace(config, session=session) if session else config
    pool = client.pool(config) if client.is_local or config != PoolConfig() else ""
    client.prepare(pool=pool, progress=progress)
    return client.lease(pool=pool)


class DesktopEnv(AbstractContextManager["DesktopEnv"]):
    """A leased desktop with OSWorld's constructor, methods and `controller`. `with` closes it.

    - `provider_name` is `sandbox`, `qemu` or `vmware`. The sandbox has the options that `osw-ctl up` gave it.
    - `path_to_vm` is a .vmx file or a qcow2 image. If no provider is named, the file chooses it.
    - `snapshot_name` is the snapshot that each reset starts from.
    - `action_space` must be one of OSWorld's, but `step` accepts the actions of all of them.
    - `screen_size` is (width, height). It defaults to SCREEN_WIDTH and SCREEN_HEIGHT, or to 1920x1080.
    - `headless` hides VMware's window.
    - `require_a11y_tree` and `require_terminal` add the tree and the terminal's text to each observation.
    - `os_type` must be Ubuntu, Linux or Debian.
    - `assets` is the folder of the tasks' local files, by default the current one.
    - `session` is `ubuntu` or `light`. By default it is the one that `osw-ctl up` chose, or else `ubuntu`.
    - `region`, `cache_dir`, `enable_proxy` and `client_password` are accepted and unused.

    Raises InvalidArgumentError for settings that cannot work, and another OswError if no desktop can start.
    """

    # These are placeholders, which OSWorld's agents expect. Only `controller` reaches the desktop.
    vm_ip = "127.0.0.1"
    server_port, chromium_port, vnc_port, vlc_port = 5000, 9222, 8006, 8080
    vm_platform = "Linux"
    current_use_proxy = False

    def __init__(
        self,
        provider_name: str = "sandbox",
        region: str | None = None,
        path_to_vm: str | None = None,
        snapshot_name: str = INIT_STATE,
        action_space: str = "pyautogui",
        cache_dir: str = "cache",
        screen_size: tuple[int, int] = _SCREEN,
        headless: bool = False,
        require_a11y_tree: bool = True,
        require_terminal: bool = False,
        os_type: str = "Ubuntu",
        enable_proxy: bool = False,
        client_password: str = "",
        *,
        assets: str | os.PathLike[str] | None = None,
        session: str | None = None,
    ) -> None:
        if action_space not in _ACTION_SPACES:
            raise errors.InvalidArgumentError(f"action_space must be one of {', '.join(_ACTION_SPACES)}.")
        if os_type.lower() not in ("ubuntu", "linux", "debian"):
            raise errors.InvalidArgumentError(f"osw has no {os_type} desktops; use os_type='Ubuntu'.")
        self.provider_name, self.region, self.path_to_vm = provider_name, region, path_to_vm
        self.snapshot_name, self.action_space, self.os_type = snapshot_name, action_space, os_type
        self.cache_dir, self.headless, self.enable_proxy = cache_dir, headless, enable_proxy
        self.require_a11y_tree, self.require_terminal = require_a11y_tree, require_terminal
        self.screen_width, self.screen_height = screen_size
        self.client_password = client_password or "password"
        self.assets = assets
        self.task_id: str | None = None
        self.instruction: str | None = None
        self.action_history: list[Any] = []
        self.verdict: Verdict | None = None
        """The last episode's outcome, with the reason for its score."""
        self.action_error = ""
        """Why the last action failed, if it did."""
        self._episode: Episode | None = None

        path = os.path.expandvars(path_to_vm or "")
        if path and provider_name == "sandbox":  # OSWorld's scripts leave the provider out for VMware.
            provider_name = self.provider_name = "vmware" if path.lower().endswith(".vmx") else "qemu"
        size = (self.screen_width, self.screen_height)
        config = PoolConfig(provider_name, path, size, headless=headless or provider_name != "vmware")
        self._keeper = LeaseKeeper(partial(_acquire, config, session))
        weakref.finalize(self, self._keeper.close)
        self.desktop = self._keeper.lease()
        self.controller = Controller(self.desktop)

    @property
    def vm_screen_size(self) -> dict[str, int]:
        """The screen's `width` and `height`."""
        return self.controller.get_vm_screen_size()

    def reset(
        self, task_config: Mapping[str, Any] | None = None, seed: Any = None, options: Any = None
    ) -> dict[str, Any]:
        """Revert the desktop, set the task up, and return the first observation.

        The task may also be the path of its file. Raises NotScoredError if it cannot be set up.
        """
        self.action_history.clear()
        self._episode = self.verdict = self.task_id = self.instruction = None
        if (lease := self._keeper.lease()) is not self.desktop:
            self.desktop, self.controller = lease, Controller(lease)
        snapshot = "" if self.snapshot_name == INIT_STATE else self.snapshot_name
        if task_config is None:
            self.desktop.revert(snapshot)
            return as_osworld(self.desktop.observe(self._observing(), SettleOptions()), None)
        episode = self.desktop.start(
            load_task(task_config, self.assets), snapshot=snapshot, observe=self._observing()
        )
        self._episode, self.verdict = episode, episode.verdict
        if episode.verdict:
            raise NotScoredError(episode.verdict)
        self.task_id, self.instruction = episode.task_id, episode.instruction
        return as_osworld(episode.observation, self.instruction)

    def step(self, action: Any, pause: float = 2) -> tuple[dict[str, Any], int, bool, dict[str, bool]]:
        """Act, wait at least `pause` seconds and until the desktop has settled, and observe it.

        Returns the observation, a reward of 0, whether the turn is over, and OSWorld's `info`. WAIT lasts 2 s
        if `pause` is 0. A bad action sets `action_error`. Raises PreconditionError after `evaluate`.
        """
        self.action_history.append(action)
        episode = self._episode or NoTask(self.desktop, self._observing())
        episode.observe = self._observing()
        step = take_step(episode, action, pause)
        self.action_error = step.reply.result.error
        observation = as_osworld(step.reply.observation, self.instruction)
        return observation, 0, step.done, dict(INFO.get(step.signal, {}))

    def evaluate(self) -> float:
        """Return the score. The desktop then takes no actions until the next `reset`.

        Raises NotScoredError if the episode has no score, and PreconditionError if no task was set up.
        """
        if self._episode is None:
            raise errors.PreconditionError("There is no task to score; call reset(task_config) first.")
        gave_up = False
        with suppress(IndexError, errors.InvalidArgumentError):
            gave_up = translate(self.action_history[-1]).signal == "FAIL"
        self.verdict = self._episode.finish(gave_up=gave_up)
        if self.verdict.score is None:
            raise NotScoredError(self.verdict)
        return self.verdict.score

    def render(self, mode: str = "rgb_array") -> bytes:
        """Return the screen as a PNG, as OSWorld does whatever the `mode`."""
        return self.controller.get_screenshot()

    def close(self) -> None:
        """Give the desktop back, and close the connection."""
        self._keeper.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _get_obs(self) -> dict[str, Any]:
        return as_osworld(self.desktop.observe(self._observing()), self.instruction)

    def _save_state(self, snapshot_name: str) -> None:
        self.desktop.create_snapshot(snapshot_name)

    def _observing(self) -> ObservationOptions:
        return observing(tree=self.require_a11y_tree, terminal=self.require_terminal)

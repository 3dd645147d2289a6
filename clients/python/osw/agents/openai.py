"""`--agent openai:MODEL`: the Responses API with its computer tool. The SDK reads OPENAI_API_KEY."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

import openai
from openai.types.responses import Response
from openai.types.responses.computer_action import ComputerAction

from osw import actions
from osw.agents.vendor import SYSTEM_PROMPT, ScaledScreen, api_errors_stop_run, final_action

_WHEEL_CLICK_PIXELS = 100
_WAIT_SECONDS = 2


def _clicks(pixels: int) -> int:
    return int(math.copysign(max(1, round(abs(pixels) / _WHEEL_CLICK_PIXELS)), pixels)) if pixels else 0


def to_action(given: ComputerAction, screen: ScaledScreen) -> actions.Action:
    held = getattr(given, "keys", None) or ()
    match given.type:
        case "click":
            return actions.click(*screen.to_screen(given.x, given.y), button=given.button, modifiers=held)
        case "double_click":
            return actions.click(*screen.to_screen(given.x, given.y), count=2, modifiers=held)
        case "move":
            return actions.move(*screen.to_screen(given.x, given.y), modifiers=held)
        case "drag":
            return actions.drag(*(screen.to_screen(point.x, point.y) for point in given.path), modifiers=held)
        case "scroll":
            right, down = _clicks(given.scroll_x), _clicks(given.scroll_y)
            return actions.scroll(*screen.to_screen(given.x, given.y), right=right, down=down, modifiers=held)
        case "keypress":
            # The model writes CTRL and A for Ctrl+A, with no Shift meant.
            return actions.press(*(key.lower() for key in given.keys))
        case "type":
            return actions.type_text(given.text)
        case "wait":
            return actions.wait(_WAIT_SECONDS)
        case "screenshot":
            return actions.wait(0)
    raise ValueError(f"The model chose an action that osw does not know: {given.type}.")


class OpenAIAgent:
    """A safety check of the vendor's ends the episode, unless `acknowledge_safety_checks` is true."""

    def __init__(
        self,
        model: str,
        size: Sequence[int] = (1600, 900),
        acknowledge_safety_checks: bool = False,
        **request: Any,
    ) -> None:
        self._client = openai.OpenAI()
        self._request = {"model": model, "instructions": SYSTEM_PROMPT, "truncation": "auto", **request}
        self._size = size
        self._acknowledge = acknowledge_safety_checks
        self.reset()

    def reset(self) -> None:
        self._last: Response | None = None

    def predict(self, instruction: str, obs: Mapping[str, Any]) -> tuple[str, list[Any]]:
        screen = ScaledScreen(obs["screenshot"], self._size)
        image = {"image_url": f"data:image/png;base64,{screen.show(obs['screenshot'])}", "detail": "original"}
        content = [{"type": "input_text", "text": instruction}, {"type": "input_image", **image}]
        turn: dict[str, Any] = {"input": [{"role": "user", "content": content}]}
        if self._last:
            outputs: list[dict[str, Any]] = [
                {
                    "type": "computer_call_output",
                    "call_id": call.call_id,
                    "output": {"type": "computer_screenshot", **image},
                    "acknowledged_safety_checks": [
                        each.to_dict() for each in call.pending_safety_checks or ()
                    ],
                }
                for call in self._last.output
                if call.type == "computer_call"
            ]
            outputs += [
                {"role": "user", "content": each["error"]} for each in obs["results"] if each["error"]
            ]
            turn = {"input": outputs, "previous_response_id": self._last.id}
        with api_errors_stop_run(openai):
            reply: Response = cast(Any, self._client.responses).create(
                tools=[{"type": "computer"}], **turn, **self._request
            )
        self._last, chosen = reply, []
        for call in reply.output:
            if call.type == "computer_call":
                if call.pending_safety_checks and not self._acknowledge:
                    raise RuntimeError(
                        f"The API raised a safety check ({call.pending_safety_checks[0].message}); "
                        "to go on past these, give --agent-arg acknowledge_safety_checks=true."
                    )
                chosen += [to_action(each, screen) for each in call.actions or [cast(Any, call.action)]]
        if not chosen and reply.status != "completed":
            raise RuntimeError(
                f"The model's answer is {reply.status}: {reply.incomplete_details or reply.error}."
            )
        return reply.output_text, chosen or [final_action(reply.output_text)]

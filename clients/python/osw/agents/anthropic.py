"""`--agent anthropic:MODEL`: Claude with its computer toolset. The SDK reads ANTHROPIC_API_KEY."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import anthropic
from anthropic.types import ImageBlockParam, MessageParam, ToolResultBlockParam

from osw import actions
from osw.agents.vendor import SYSTEM_PROMPT, ScaledScreen, api_errors_stop_run, final_action
from osw.errors import InvalidArgumentError

_CLICKS = {"left_click": ("left", 1), "right_click": ("right", 1), "middle_click": ("middle", 1)}
_CLICKS |= {"double_click": ("left", 2), "triple_click": ("left", 3)}
_SCROLLS = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_OBSERVING_ACTIONS = ("screenshot", "zoom", "cursor_position")
# The API limits the images in a request. Old ones are dropped in batches, since each drop resets its cache.
_MOST_IMAGES, _KEPT_IMAGES = 20, 5


def to_action(name: str, given: Mapping[str, Any], screen: ScaledScreen) -> actions.Action:
    x, y = screen.to_screen(*given["coordinate"]) if given.get("coordinate") else (None, None)
    held = [given["text"]] if given.get("text") else []
    match name:
        case _ if name in _CLICKS:
            return actions.click(x, y, button=_CLICKS[name][0], count=_CLICKS[name][1], modifiers=held)
        case "mouse_move":
            return actions.move(*screen.to_screen(*given["coordinate"]))
        case "left_click_drag":
            path = [screen.to_screen(*given[end]) for end in ("start_coordinate", "coordinate")]
            return actions.drag(*path, modifiers=held)
        case "left_mouse_down":
            return actions.button_down()
        case "left_mouse_up":
            return actions.button_up()
        case "scroll":
            right, down = (sign * given["scroll_amount"] for sign in _SCROLLS[given["scroll_direction"]])
            return actions.scroll(x, y, right=right, down=down, modifiers=held)
        case "type":
            return actions.type_text(given["text"])
        case "key" | "hold_key":
            return actions.press(given["text"], count=given.get("repeat") or 1, hold=given.get("duration", 0))
        case "wait":
            return actions.wait(given["duration"])
        case "zoom" if not all(a < b for a, b in zip(given["region"][:2], given["region"][2:], strict=True)):
            raise InvalidArgumentError("A region is (x0, y0, x1, y1), with x0 < x1 and y0 < y1.")
        case _ if name in _OBSERVING_ACTIONS:
            return actions.wait(0)
    raise InvalidArgumentError(f"There is no action {name!r}.")


def _image(data: str) -> ImageBlockParam:
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


class AnthropicAgent:
    """`size` stays under the 1.15 megapixels above which the API may scale an image down by itself."""

    def __init__(
        self, model: str, max_tokens: int = 8192, size: Sequence[int] = (1366, 768), **request: Any
    ) -> None:
        self._client = anthropic.Anthropic()
        if not (self._client.api_key or self._client.auth_token or self._client.credentials):
            raise InvalidArgumentError("There are no credentials; set ANTHROPIC_API_KEY.")
        self._request = {"model": model, "max_tokens": max_tokens, "system": SYSTEM_PROMPT, **request}
        self._size = size
        self.reset()

    def reset(self) -> None:
        self._messages: list[MessageParam] = []
        self._calls: list[tuple[Any, str]] = []  # Each with the reason why it was not carried out, if any.
        self._results_with_images: list[ToolResultBlockParam] = []

    def predict(self, instruction: str, obs: Mapping[str, Any]) -> tuple[str, list[Any]]:
        screen = ScaledScreen(obs["screenshot"], self._size)
        content: list[Any] = [{"type": "text", "text": instruction}, _image(screen.show(obs["screenshot"]))]
        if self._calls:
            content = [
                self._result(*call, result, screen)
                for call, result in zip(self._calls, obs["results"], strict=True)
            ]
        self._messages.append({"role": "user", "content": content})
        tools = [{"type": "computer_toolset_20260801"}]
        with api_errors_stop_run(anthropic):
            reply = cast(Any, self._client.messages).create(
                messages=self._messages, tools=tools, **self._request
            )
        self._messages.append({"role": "assistant", "content": reply.content})
        words = "\n".join(block.text for block in reply.content if block.type == "text")
        self._calls, chosen = [], []
        for call in (block for block in reply.content if block.type == "tool_use"):
            try:
                action, problem = to_action(call.name, dict(call.input), screen), ""
            except (InvalidArgumentError, KeyError, TypeError, ValueError) as error:
                action, problem = actions.wait(0), f"The input is wrong: {error}"
            chosen.append(action)
            self._calls.append((call, problem))
        if not chosen and reply.stop_reason == "max_tokens":
            raise RuntimeError("The model ran out of tokens; raise --agent-arg max_tokens.")
        return words, chosen or [final_action(words)]

    def _result(
        self, call: Any, problem: str, result: Mapping[str, Any], screen: ScaledScreen
    ) -> ToolResultBlockParam:
        block: ToolResultBlockParam = {
            "type": "tool_result",
            "tool_use_id": call.id,
            "toolset_name": "computer",
        }
        if error := problem or result["error"]:
            block["content"], block["is_error"] = error, True
        elif call.name == "cursor_position":
            block["content"] = "X={}, Y={}".format(*screen.to_model(*result["cursor"]))
        elif call.name in _OBSERVING_ACTIONS or call is self._calls[-1][0]:
            region = dict(call.input)["region"] if call.name == "zoom" else None
            block["content"] = [_image(screen.show(result["screenshot"], region))]
            self._results_with_images.append(block)
            if len(self._results_with_images) >= _MOST_IMAGES:
                for old in self._results_with_images[:-_KEPT_IMAGES]:
                    old["content"] = "(An older screenshot was left out.)"
                del self._results_with_images[:-_KEPT_IMAGES]
        else:
            block["content"] = "Done."
        return block

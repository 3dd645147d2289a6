"""What the agents for vendors' models share: the prompt, error handling and scaled screenshots."""

import base64
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

import PIL.Image
import PIL.ImageOps

from osw.errors import ModelUnavailableError
from osw.images import fitted, to_image, to_screen

SYSTEM_PROMPT = (
    "You are using a Linux desktop to carry out a task. Nobody will answer questions, so do not ask any. "
    "The user's password is 'password'. When the task is done, say so without calling a tool. "
    "If it cannot be done, say why, and end your answer with the word FAIL."
)
# These statuses are about the key, the account, the model's name or the quota, and not about the request.
_NOT_THE_REQUESTS_FAULT = (401, 402, 403, 404, 408, 429)


@contextmanager
def api_errors_stop_run(sdk: ModuleType) -> Iterator[None]:
    """Stop the run for a failure that outlasts the SDK's retries and affects all episodes."""
    try:
        yield
    except (sdk.APIConnectionError, sdk.APIStatusError) as error:
        status = getattr(error, "status_code", None)
        if status and status < 500 and status not in _NOT_THE_REQUESTS_FAULT:
            raise
        raise ModelUnavailableError(
            f"The model's API failed ({type(error).__name__}: {error!s:.500}); "
            "when that is mended, run the same command to resume."
        ) from None


def final_action(words: str) -> str:
    """Return FAIL or DONE for an answer in which the model calls no tool."""
    return "FAIL" if re.search(r"\bFAIL\W*\Z", words) else "DONE"


class ScaledScreen:
    """Shows a model the screen at no more than `size`, and maps its coordinates back."""

    def __init__(self, screenshot: bytes | None, size: Sequence[int]) -> None:
        if screenshot is None:
            raise ValueError("This agent needs screenshots; add screenshot to --observe.")
        self._frame = fitted(PIL.Image.open(io.BytesIO(screenshot)).size, (size[0], size[1]))
        self._size = self._frame.size.width, self._frame.size.height

    def to_screen(self, x: float, y: float) -> tuple[int, int]:
        return to_screen(self._frame, x, y)

    def to_model(self, x: float, y: float) -> tuple[int, int]:
        return to_image(self._frame, x, y)

    def show(self, screenshot: bytes, region: Sequence[float] | None = None) -> str:
        """Return the screenshot as a PNG in base64. `region`, in the model's coordinates, is zoomed in on."""
        picture: PIL.Image.Image = PIL.Image.open(io.BytesIO(screenshot), formats=["PNG"])
        if region:
            picture = picture.crop((*self.to_screen(*region[:2]), *self.to_screen(*region[2:])))
        encoded = io.BytesIO()
        PIL.ImageOps.contain(picture, self._size, PIL.Image.Resampling.LANCZOS).save(encoded, "PNG")
        return base64.b64encode(encoded.getvalue()).decode()

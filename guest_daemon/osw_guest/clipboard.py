"""The clipboard's text. `xclip` holds it, so it outlives a restart of the daemon."""

from osw.errors import DeadlineError, LimitError, UnavailableError
from osw.scope import wait_for
from osw_guest import processes

MAX_BYTES = 16 * 2**20

_SECONDS = 10
_XCLIP = ("xclip", "-selection", "clipboard")


def read() -> str:
    """The clipboard's text, or an empty string if it holds no text."""
    data = bytearray()
    for event in processes.run([*_XCLIP, "-out"], seconds=_SECONDS, max_output=MAX_BYTES):
        if isinstance(event, processes.Output):
            data += b"" if event.is_error else event.data
        elif event.timed_out:
            raise DeadlineError("The application that holds the clipboard does not answer.")
        elif event.truncated:
            raise LimitError(f"The clipboard holds more than {MAX_BYTES:,} bytes.")
    return data.decode(errors="replace")


def write(text: str) -> None:
    data = text.encode()
    if len(data) > MAX_BYTES:
        raise LimitError(f"The clipboard takes at most {MAX_BYTES:,} bytes.")
    for _ in processes.run([*_XCLIP, "-in"], stdin=data, seconds=_SECONDS, max_output=MAX_BYTES):
        pass
    # xclip goes into the background before the X server knows that it owns the clipboard.
    if not wait_for(lambda: read() == text, _SECONDS):
        raise UnavailableError("The clipboard did not take the text; try again.")

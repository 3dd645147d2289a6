"""OSWorld's Google Drive steps. They are registered so that their tasks are unsupported, not invalid."""

from typing import Any

from osw_evaluator import Context, UnsupportedError, getter, needs, step
from osw_evaluator.needs import GOOGLE_DRIVE


@getter.named("googledrive_file")
@step.named("googledrive", "login")
@needs(GOOGLE_DRIVE)
def google_drive(context: Context, **parameters: Any) -> Any:
    """Not supported: it needs a Google Drive account."""
    raise UnsupportedError(f"This task needs {GOOGLE_DRIVE.what}.")

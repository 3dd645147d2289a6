"""The errors that osw raises. Each crosses gRPC as its status code, with a message that names the remedy."""

from typing import ClassVar


class OswError(Exception):
    """The base class of every error that osw raises. `code` is the name of its gRPC status."""

    code: ClassVar[str] = "UNKNOWN"


class InvalidArgumentError(OswError):
    """The request is wrong, whatever the state of the system."""

    code = "INVALID_ARGUMENT"


class NotFoundError(OswError):
    """There is no such file, program, window, snapshot, desktop or lease."""

    code = "NOT_FOUND"


class AlreadyExistsError(OswError):
    """The name is taken."""

    code = "ALREADY_EXISTS"


class PreconditionError(OswError):
    """The request is valid, but something else must be done first."""

    code = "FAILED_PRECONDITION"


class UnauthenticatedError(OswError):
    """The token is missing or wrong."""

    code = "UNAUTHENTICATED"


class PermissionDeniedError(OswError):
    """The caller is known, but may not do this."""

    code = "PERMISSION_DENIED"


class LimitError(OswError):
    """A stated limit was passed, or a disk or memory is full."""

    code = "RESOURCE_EXHAUSTED"


class UnavailableError(OswError):
    """A service or a desktop does not answer."""

    code = "UNAVAILABLE"


class ConnectionLostError(UnavailableError):
    """The connection to a service broke or could not be made, so the service sent no answer."""


class ModelUnavailableError(UnavailableError):
    """An agent cannot use its model's API. This stops the run, and no episode is blamed for it."""


class DeadlineError(OswError):
    """The work was not done in the time allowed."""

    code = "DEADLINE_EXCEEDED"


class CancelledError(OswError):
    """The caller cancelled the call."""

    code = "CANCELLED"


class UnimplementedError(OswError):
    """The other side is too old to know this call."""

    code = "UNIMPLEMENTED"


class InternalError(OswError):
    """There is a fault in osw itself."""

    code = "INTERNAL"


_BY_CODE = {kind.code: kind for kind in OswError.__subclasses__()}


def from_status(code: str, message: str) -> OswError:
    """Return the error for the gRPC status of this name."""
    return _BY_CODE.get(code, OswError)(message)

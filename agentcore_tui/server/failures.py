"""An error as the client is told of it."""

from agentcore_tui import errors
from agentcore_tui.control.replies import Failed
from agentcore_tui.protocol.failures import Cause, Failure, FailureError

_KINDS: dict[type[errors.UserError], tuple[Cause, ...]] = {
    errors.LoginError: (
        Cause.TOKEN,
        Cause.CREDENTIALS,
        Cause.NO_CREDENTIALS,
        Cause.NO_REGION,
        Cause.CLOCK,
        Cause.SETTINGS,
        Cause.CANCELLED,
    ),
    errors.AccessDeniedError: (Cause.DENIED,),
    errors.NetworkError: (Cause.NETWORK, Cause.PROXY, Cause.TLS, Cause.UNSAFE),
    errors.NotFoundError: (Cause.NOT_FOUND,),
    errors.NoRoomError: (Cause.QUOTA,),
    errors.GoneError: (Cause.ENDED, Cause.GONE, Cause.TAKEN),
    errors.RosterError: (Cause.ROSTER,),
    errors.ServerError: (Cause.BUG,),
}


def as_reply(error: errors.UserError) -> Failed:
    """Name an error's kind. One with no kind of its own takes that of its cause."""
    return Failed(_class_of(error).__name__, str(error))


def _class_of(error: errors.UserError) -> type:
    if isinstance(error, FailureError):
        return _kind_of(error.failure)
    public = next(kind for kind in type(error).__mro__ if kind.__module__ == errors.__name__)
    if public is errors.UserError and isinstance(error.__cause__, errors.UserError):
        return _class_of(error.__cause__)
    return public


def _kind_of(failure: Failure) -> type[errors.UserError]:
    kinds = (kind for kind, causes in _KINDS.items() if failure.cause in causes)
    return next(kinds, errors.ServiceError)

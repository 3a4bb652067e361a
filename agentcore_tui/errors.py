"""What can go wrong, with a class for each cause. The Python API raises these."""


class UserError(Exception):
    """The base of them all. The message names the cause and the next step.

    It is raised as it is for input that is not valid.
    """


class NotFoundError(UserError):
    """No shell, session or target has that name."""


class AmbiguousNameError(UserError):
    """Several shells or sessions have that name. The message lists them."""


class NameTakenError(UserError):
    """A living shell or session has that name already."""


class NotConfirmedError(UserError):
    """Going on would cost something, and the caller has not agreed. Nothing was changed."""


class LoginError(UserError):
    """The credentials or the token are missing, expired or refused, or their settings are wrong."""


class AccessDeniedError(UserError):
    """The login works, but lacks a permission."""


class NetworkError(UserError):
    """The service could not be reached."""


class ServiceError(UserError):
    """The service refused the request, or had a fault."""


class NoRoomError(UserError):
    """The session has no free slot, or the account is at a quota."""


class GoneError(UserError):
    """The shell has ended, its VM has stopped, or another client has taken it."""


class NotAtPromptError(UserError):
    """The shell is not certainly at an empty prompt, so nothing was typed."""


class UnfinishedError(UserError):
    """The base of the three below. For a command or an answer, it holds what had come so far."""

    exit_code: int | None = None
    stdout_bytes = b""
    stderr_bytes = b""


class TimedOutError(UnfinishedError):
    """The time that the caller allowed is up."""


class IncompleteError(UnfinishedError):
    """The work began, but some input or output was lost, or how it ended is unknown."""


class AgentStoppedError(UnfinishedError):
    """The agent stopped at a limit or a filter, or waits for an inline function's result."""

    reason: str | None = None


class CopyError(UserError):
    """Some files were not copied."""


class SetUpError(UserError):
    """A new VM's set-up failed. The shell is open all the same."""


class RosterError(UserError):
    """The roster cannot be read or written."""


class ServerError(UserError):
    """The server on this computer cannot be started or reached, or has had a fault."""

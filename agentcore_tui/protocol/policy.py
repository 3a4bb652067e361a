"""What each refusal and close code means, and when to try again."""

import json
import re
from dataclasses import dataclass, replace
from random import Random

from agentcore_tui.protocol.failures import Cause, Failure, Recovery
from agentcore_tui.protocol.limits import CONNECTION_SECONDS

SHELL_OPERATION = "InvokeAgentRuntimeCommandShell"
_COMMAND_OPERATION = "InvokeAgentRuntimeCommand"
_NEED_INVOKING_TOO = (_COMMAND_OPERATION, "InvokeHarness")
_TAKE_A_TOKEN = (SHELL_OPERATION, *_NEED_INVOKING_TOO, "InvokeAgentRuntime", "StopRuntimeSession")

FIRST_BACKOFF_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 15.0
CONFLICT_SECONDS = 1.0
CREDENTIALS_SECONDS = 5.0


@dataclass(frozen=True)
class Refusal:
    status: int
    name: str = ""
    message: str = ""
    request_id: str | None = None


def read_refusal(status: int, error_type: str, body: bytes, request_id: str | None) -> Refusal:
    message = body.decode(errors="replace")
    try:
        fields = json.loads(message)
        said = [str(fields[key]) for key in ("message", "Message", "error") if fields.get(key)]
        message = ": ".join(dict.fromkeys(said))
    except (ValueError, AttributeError):
        pass  # Plain text is a documented form of body.
    return Refusal(status, error_type.partition(":")[0], message, request_id)


@dataclass(frozen=True)
class _Rule:
    statuses: range | tuple[int, ...]
    failure: Failure
    name: str = ""
    message: str = ""
    """This and `name` are patterns to search for; empty ones match anything."""


_QUOTA = Failure(
    Cause.QUOTA,
    Recovery.NONE,
    "The service has no slot for this shell.",
    "A harness session takes 10 attached shells. A runtime takes 10 with detached ones included, "
    "perhaps across all its sessions. Shells of other clients count too. "
    "Detach or end one, then try again.",
)
_INVALID = Failure(
    Cause.INVALID,
    Recovery.NONE,
    "The service rejected the request as invalid.",
    "Check that the target is READY and that its region offers shells. A runtime deployed before "
    "2026-06-05 needs redeploying, and a custom container needs /bin/bash. For a harness, give "
    "its own ARN and not its runtime's.",
)
_CLOCK = Failure(
    Cause.CLOCK,
    Recovery.BACK_OFF,
    "This computer's clock is too far from the service's.",
    "Set the clock right, or turn on automatic time.",
)
_EXPIRED = Failure(Cause.CREDENTIALS, Recovery.NEW_CREDENTIALS, "The credentials have expired.")
_REJECTED = replace(_EXPIRED, summary="The service does not accept the credentials.")
_TOKEN = Failure(Cause.TOKEN, Recovery.NEW_CREDENTIALS, "The bearer token is bad or has expired.")
_TOKEN_ENDING = replace(_TOKEN, summary="The bearer token has under a minute left.")
_DENIED = Failure(Cause.DENIED, Recovery.NONE, "Access denied.")
_NOT_FOUND = Failure(
    Cause.NOT_FOUND, Recovery.NONE, "Not found.", "Check the ARN, its account and the qualifier."
)
_CONFLICT = Failure(Cause.CONFLICT, Recovery.SOON, "The session is starting or stopping.")
_UNREACHABLE = Failure(
    Cause.SERVICE,
    Recovery.BACK_OFF,
    "The service cannot reach the session's VM.",
    "If this lasts, read the target's logs in CloudWatch.",
)
_THROTTLED = Failure(
    Cause.THROTTLED, Recovery.BACK_OFF, "The service is throttling requests.", "Give it a moment."
)
_FAULT = Failure(Cause.SERVICE, Recovery.BACK_OFF, "The service had a fault.", "Give it a moment.")
_REDIRECT = Failure(
    Cause.UNSAFE,
    Recovery.NONE,
    "The endpoint answered with a redirect, and credentials never follow one.",
    "Check the endpoint setting, or sign in to this network.",
)
_UNEXPECTED = Failure(
    Cause.INVALID,
    Recovery.NONE,
    "The endpoint gave an answer that AgentCore does not give.",
    "Check the endpoint and proxy settings.",
)

# The first match wins. Calls other than the shell's report bad credentials with 400 as well.
_REFUSALS = (
    _Rule((400, 403), _CLOCK, "InvalidSignature|RequestExpired", "expired|not yet current|skew"),
    _Rule((400, 403), _EXPIRED, "ExpiredToken"),
    _Rule((400, 403), _REJECTED, "UnrecognizedClient|InvalidSignature|InvalidClientTokenId"),
    _Rule((400,), _INVALID),
    _Rule((401, 403), _TOKEN_ENDING, message="Ineffectual token"),
    _Rule((403,), _TOKEN, message="OAuth authorization failed"),
    _Rule((401,), _TOKEN),
    _Rule((402,), _QUOTA),
    _Rule((403,), _DENIED),
    _Rule((404,), _NOT_FOUND),
    _Rule((409,), _CONFLICT),
    _Rule((424,), _INVALID, message=r"(invalid|bad) shell.?id|shell.?id.*(invalid|must|match)"),
    _Rule((424,), _QUOTA, message=r"\b(limit|max(imum)?|capacity|too many|quota)\b"),
    _Rule((424,), _UNREACHABLE),
    _Rule((429,), _QUOTA, "ServiceQuotaExceeded"),
    _Rule((429,), _THROTTLED),
    _Rule((408, *range(500, 600)), _FAULT),
    _Rule(range(300, 400), _REDIRECT),
)

# AWS explains a bad signature by quoting the request, session token included.
_QUOTED_REQUEST = re.compile(r"The Canonical (String|Request).*", re.DOTALL | re.IGNORECASE)
_LONGEST_DETAIL = 600
_NAMED_ACTION = re.compile(r"not authorized to perform:? ([a-z0-9-]+:\w+)", re.IGNORECASE)


def after_refusal(refusal: Refusal, operation: str = SHELL_OPERATION) -> Failure:
    matching = (
        rule.failure
        for rule in _REFUSALS
        if refusal.status in rule.statuses
        and re.search(rule.name, refusal.name)
        and re.search(rule.message, refusal.message, re.IGNORECASE)
    )
    failure = next(matching, _UNEXPECTED)
    message = _QUOTED_REQUEST.sub("", refusal.message).strip()[:_LONGEST_DETAIL]
    heading = f"{refusal.status} {refusal.name}".strip()
    return replace(
        failure,
        advice=_permission(refusal, operation) if failure is _DENIED else failure.advice,
        detail=f"{heading}: {message}" if message else heading,
        request_id=refusal.request_id,
    )


def _permission(refusal: Refusal, operation: str) -> str:
    """A call can need actions besides its own, so the service's word on which comes first."""
    if named := _NAMED_ACTION.search(refusal.message):
        return f"This needs the IAM action {named[1]}."
    action = f"{'logs' if operation == 'FilterLogEvents' else 'bedrock-agentcore'}:{operation}"
    if operation in _NEED_INVOKING_TOO:
        action += " (on a harness, bedrock-agentcore:InvokeAgentRuntime too)"
    if operation in _TAKE_A_TOKEN:
        action += ", or a bearer token if the target has a JWT authorizer"
    return f"This needs the IAM action {action}."


def as_account_quota(failure: Failure) -> Failure:
    """Reword a quota for a call that opens no shell."""
    advice = "Stop sessions that you do not need, or ask AWS to raise the quota."
    return replace(failure, summary="The account is at one of its quotas.", advice=advice)


def while_reconnecting(failure: Failure) -> Failure:
    """A full session is not final for a shell we held: our dead connection may have its slot."""
    return replace(failure, recovery=Recovery.BACK_OFF) if failure.cause is Cause.QUOTA else failure


NORMAL_CLOSE = 1000
NETWORK_DIED = 1006
POLICY_CLOSE = 1008
TAKEN_OVER = 4000

NO_ANSWER = Failure(
    Cause.NETWORK, Recovery.BACK_OFF, "The service did not answer in time.", "Check the network."
)
LANDED_IN_NEW_SHELL = Failure(
    Cause.GONE,
    Recovery.NONE,
    "The old shell is gone. The service made a new shell in its place.",
    "The VM may be new too, and is billed while attached, so the new shell was detached.",
)
BUG = Failure(
    Cause.BUG,
    Recovery.NONE,
    "A fault in agentcore-tui ended this connection.",
    "The shell was detached, and is still running.",
)
TAKEN = Failure(Cause.TAKEN, Recovery.NONE, "Another client has this shell.")
_CLOSES = {
    NORMAL_CLOSE: Failure(Cause.ENDED, Recovery.NONE, "The shell has ended."),
    1001: Failure(Cause.SERVICE, Recovery.AT_ONCE, "The service is being redeployed."),
    1003: Failure(
        Cause.INVALID,
        Recovery.NONE,
        "The service closed the connection for sending text messages.",
        "agentcore-tui sends none, so check for a proxy that rewrites WebSockets.",
    ),
    NETWORK_DIED: Failure(Cause.NETWORK, Recovery.AT_ONCE, "The connection was lost."),
    POLICY_CLOSE: Failure(
        Cause.THROTTLED,
        Recovery.BACK_OFF,
        "The service cut the connection: input too fast, or output read too slowly.",
    ),
    1009: Failure(Cause.SERVICE, Recovery.AT_ONCE, "The service found a message too big."),
    1011: _FAULT,
    TAKEN_OVER: TAKEN,
}
_HOUR = Failure(Cause.HOUR, Recovery.AT_ONCE, "The connection reached the one-hour limit.")
_HOUR_MARGIN_SECONDS = 60


def after_close(code: int, connection_age: float) -> Failure:
    # The reason text of 1008 is undocumented, so only the age tells the hour from the rest.
    if code == POLICY_CLOSE and connection_age >= CONNECTION_SECONDS - _HOUR_MARGIN_SECONDS:
        return _HOUR
    unknown = Failure(Cause.SERVICE, Recovery.BACK_OFF, f"The connection closed with code {code}.")
    return _CLOSES.get(code, unknown)


def retry_delay(recovery: Recovery, earlier_retries: int, random: Random) -> float:
    """Seconds to wait, given how many retries there have been since a connection last held."""
    if recovery is Recovery.SOON:
        return CONFLICT_SECONDS
    if recovery is Recovery.NEW_CREDENTIALS:
        # New ones may be there already; the second try tells, and costs no request if not.
        return CREDENTIALS_SECONDS if earlier_retries > 1 else 0.0
    if recovery is Recovery.AT_ONCE and earlier_retries == 0:
        return 0.0
    doublings = min(max(earlier_retries - 1, 0), 10)
    ceiling = min(FIRST_BACKOFF_SECONDS * 2.0**doublings, LONGEST_BACKOFF_SECONDS)
    return ceiling * random.uniform(0.75, 1.0)

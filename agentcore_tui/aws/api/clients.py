"""botocore clients that use our credentials, and raise failures that explain themselves."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

from botocore import UNSIGNED
from botocore import exceptions as errors
from botocore.awsrequest import AWSPreparedRequest
from botocore.config import Config
from botocore.credentials import ReadOnlyCredentials
from botocore.eventstream import ParserError
from botocore.session import Session
from urllib3.exceptions import HTTPError

from agentcore_tui.aws.auth import profiles
from agentcore_tui.aws.network import Route, network_failure, route_to
from agentcore_tui.clock import Clock
from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery
from agentcore_tui.protocol.policy import Refusal, after_refusal
from agentcore_tui.version import VERSION

DATA_PLANE = "bedrock-agentcore"
CONTROL_PLANE = "bedrock-agentcore-control"

# An older connection may have died unnoticed, and a command sent into one cannot be sent again.
_REUSE_SECONDS = 10.0
# A client takes 15 ms to build, so it outlasts its connections.
_KEPT_SECONDS = 900.0

Secret = ReadOnlyCredentials | str
"""AWS credentials or a bearer token."""


@dataclass(frozen=True)
class ClientPlan:
    service: str
    profile: str | None
    region: str
    endpoint: str | None = None
    attempts: int = 2
    read_seconds: float = 15
    is_stream: bool = False
    """The reply lasts as long as a command does, so its caller bounds the wait."""


def find_endpoint(plan: ClientPlan) -> tuple[str, str | None]:
    """The endpoint, and the CA bundle that the settings name for it."""
    session, endpoint = profiles.new_session(plan.profile), plan.endpoint
    if endpoint is None:
        client = _create_client(session, plan, Config(signature_version=UNSIGNED))
        endpoint = client.meta.endpoint_url
    return endpoint, profiles.ca_bundle_of(session)


def _create_client(session: Session, plan: ClientPlan, config: Config) -> Any:
    try:
        return session.create_client(
            plan.service, plan.region, endpoint_url=plan.endpoint, config=config
        )
    # botocore converts each setting only here, and lets out whatever that raises.
    except (ValueError, TypeError, AttributeError, errors.BotoCoreError) as error:
        summary = "The region, the endpoint or another AWS setting is not valid."
        advice = "Check the AWS_ variables and the profile."
        raise FailureError(
            Failure(Cause.SETTINGS, Recovery.NONE, summary, advice, str(error))
        ) from None


@dataclass
class _Built:
    client: Any
    route: Route
    used_at: float


class Clients:
    """Lends clients, on any thread. Calls in quick succession share its connections too."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._turns = WeakValueDictionary[tuple[ClientPlan, Secret], threading.Lock]()
        self._built: dict[tuple[ClientPlan, Secret], _Built] = {}

    @contextlib.contextmanager
    def borrow(self, plan: ClientPlan, secret: Secret) -> Iterator[Any]:
        built = self._shared(plan, secret)
        try:
            with _explaining_failures(built.route):
                yield built.client
        except BaseException:
            # The next call starts afresh, in case the network or the settings have changed.
            with self._lock:
                self._built.pop((plan, secret), None)
            built.client.close()
            raise
        built.used_at = self._clock.now()

    def _shared(self, plan: ClientPlan, secret: Secret) -> _Built:
        """Find or build one for all the calls that begin together, such as the listings."""
        with self._lock:
            turn = self._turns.setdefault((plan, secret), threading.Lock())
        with turn:
            built = self._recent(plan, secret) or _build(plan, secret, self._clock.now())
            built.used_at = self._clock.now()
            with self._lock:
                self._built[plan, secret] = built
        return built

    def _recent(self, plan: ClientPlan, secret: Secret) -> _Built | None:
        now = self._clock.now()
        with self._lock:
            for key, built in list(self._built.items()):
                if abs(now - built.used_at) > _REUSE_SECONDS:
                    built.client.close()  # Its next call connects afresh.
                if abs(now - built.used_at) > _KEPT_SECONDS:
                    del self._built[key]
            kept = self._built.get((plan, secret))
            if not kept or abs(now - kept.used_at) <= _REUSE_SECONDS:
                return kept
            del self._built[plan, secret]  # So that no other call closes it meanwhile.
        # The system's proxy changes with the network.
        return kept if kept.route == route_to(kept.route.endpoint, kept.route.ca_bundle) else None


def _build(plan: ClientPlan, secret: Secret, now: float) -> _Built:
    session = profiles.new_session(plan.profile)
    config = Config(
        connect_timeout=5,
        read_timeout=plan.read_seconds,
        retries={"mode": "standard", "total_max_attempts": plan.attempts},
        proxies={},
        user_agent_extra=f"agentcore-tui/{VERSION}",
    )
    if isinstance(secret, str):
        config = config.merge(Config(signature_version=UNSIGNED))
        session.register("before-send", _adding_bearer(secret))
    else:
        session.set_credentials(str(secret.access_key), str(secret.secret_key), secret.token)
    client = _create_client(session, plan, config)
    route = route_to(client.meta.endpoint_url, profiles.ca_bundle_of(session))
    if route.proxy:  # That depends on the endpoint, which only a client can tell.
        client = _create_client(session, plan, config.merge(Config(proxies=None)))
    return _Built(client, route, now)


@contextlib.contextmanager
def _explaining_failures(route: Route) -> Iterator[None]:
    try:
        yield
    except errors.ClientError as error:
        raise FailureError(after_refusal(_refusal(error), error.operation_name)) from None
    except errors.ParamValidationError as error:
        summary = "The request is not valid."
        raise FailureError(Failure(Cause.INVALID, Recovery.NONE, summary, "", str(error))) from None
    except (errors.BotoCoreError, HTTPError, ParserError, OSError) as error:
        raise FailureError(network_failure(error, route)) from None


def _adding_bearer(token: str) -> Callable[..., None]:
    def add(request: AWSPreparedRequest, **_: object) -> None:
        request.headers["Authorization"] = f"Bearer {token}"

    return add


# An error inside an event stream comes after the HTTP status, so only its name tells what it is.
_STATUS_OF_STREAM_ERROR = {
    "validationException": 400,
    "serviceQuotaExceededException": 402,
    "accessDeniedException": 403,
    "resourceNotFoundException": 404,
    "runtimeClientError": 424,
    "throttlingException": 429,
}


def _refusal(error: errors.ClientError) -> Refusal:
    metadata, problem = error.response.get("ResponseMetadata"), error.response.get("Error", {})
    name = problem.get("Code", "")
    status = metadata and metadata.get("HTTPStatusCode")
    if not status or isinstance(error, errors.EventStreamError):
        status = _STATUS_OF_STREAM_ERROR.get(name, 500)
    request_id = metadata.get("RequestId") if metadata else None
    return Refusal(status, name, problem.get("Message", ""), request_id)

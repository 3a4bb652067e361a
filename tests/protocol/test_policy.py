from random import Random

import pytest

from agentcore_tui.protocol import policy
from agentcore_tui.protocol.failures import Cause, Recovery
from agentcore_tui.protocol.policy import Refusal

NONE, AT_ONCE, SOON, BACK_OFF, LOGIN = Recovery


@pytest.mark.parametrize(
    ("status", "name", "message", "cause", "recovery"),
    [
        (400, "ValidationException", "", Cause.INVALID, NONE),
        (401, "", "", Cause.TOKEN, LOGIN),
        (403, "AccessDeniedException", "", Cause.DENIED, NONE),
        (403, "ExpiredTokenException", "", Cause.CREDENTIALS, LOGIN),
        (403, "UnrecognizedClientException", "", Cause.CREDENTIALS, LOGIN),
        (403, "InvalidSignatureException", "does not match", Cause.CREDENTIALS, LOGIN),
        (403, "InvalidSignatureException", "Signature expired: 2026", Cause.CLOCK, BACK_OFF),
        (403, "InvalidSignatureException", "Signature not yet current", Cause.CLOCK, BACK_OFF),
        (404, "ResourceNotFoundException", "", Cause.NOT_FOUND, NONE),
        (409, "RetryableConflictException", "", Cause.CONFLICT, SOON),
        (409, "ConflictException", "", Cause.CONFLICT, SOON),
        (424, "RuntimeClientError", "Runtime is unreachable", Cause.SERVICE, BACK_OFF),
        (424, "RuntimeClientError", "maximum shell sessions reached", Cause.QUOTA, NONE),
        (424, "RuntimeClientError", "Invalid shellId", Cause.INVALID, NONE),
        (429, "ThrottlingException", "", Cause.THROTTLED, BACK_OFF),
        (429, "ServiceQuotaExceededException", "", Cause.QUOTA, NONE),
        (402, "ServiceQuotaExceededException", "", Cause.QUOTA, NONE),
        (500, "", "", Cause.SERVICE, BACK_OFF),
        (503, "", "", Cause.SERVICE, BACK_OFF),
        (302, "", "", Cause.UNSAFE, NONE),
        (200, "", "", Cause.INVALID, NONE),
    ],
)
def test_each_refusal(status, name, message, cause, recovery):
    failure = policy.after_refusal(Refusal(status, name, message))
    assert (failure.cause, failure.recovery) == (cause, recovery)


@pytest.mark.parametrize(
    ("code", "age", "cause", "recovery"),
    [
        (1000, 5, Cause.ENDED, NONE),
        (1001, 5, Cause.SERVICE, AT_ONCE),
        (1003, 5, Cause.INVALID, NONE),
        (1006, 5, Cause.NETWORK, AT_ONCE),
        (1008, 3599, Cause.HOUR, AT_ONCE),
        (1008, 5, Cause.THROTTLED, BACK_OFF),
        (1009, 5, Cause.SERVICE, AT_ONCE),
        (1011, 5, Cause.SERVICE, BACK_OFF),
        (4000, 5, Cause.TAKEN, NONE),
        (4999, 5, Cause.SERVICE, BACK_OFF),
    ],
)
def test_each_close_code(code, age, cause, recovery):
    failure = policy.after_close(code, age)
    assert (failure.cause, failure.recovery) == (cause, recovery)


@pytest.mark.parametrize(
    "body", [b'{"message":"no"}', b'{"Message":"no"}', b'{"error":"no"}', b"no"]
)
def test_each_form_of_body(body):
    refusal = policy.read_refusal(400, "ValidationException:http://x", body, "r-1")
    assert refusal == Refusal(400, "ValidationException", "no", "r-1")


def test_a_denial_names_the_action_and_keeps_the_service_s_words_as_text():
    refusal = Refusal(403, "AccessDeniedException", "no\x1b[2J", "r-1")
    text = "\n".join(policy.after_refusal(refusal).lines)
    assert "bedrock-agentcore:InvokeAgentRuntimeCommandShell" in text
    assert "no\ufffd[2J" in text
    assert "r-1" in text


def test_the_request_that_aws_quotes_back_is_cut_off():
    message = "No match.\n\nThe Canonical String should be\nx-amz-security-token:SECRET"
    failure = policy.after_refusal(Refusal(403, "InvalidSignatureException", message))
    assert failure.detail == "403 InvalidSignatureException: No match."


def test_back_off_is_at_once_and_then_doubles_with_jitter():
    random = Random(1)
    delays = [policy.retry_delay(AT_ONCE, retries, random) for retries in (*range(8), 5000)]
    for delay, ceiling in zip(delays, (0, 0.5, 1, 2, 4, 8, 15, 15, 15), strict=True):
        assert ceiling * 0.75 <= delay <= ceiling
    assert delays[-1] != delays[-2]
    assert policy.retry_delay(BACK_OFF, 0, random) > 0
    assert policy.retry_delay(SOON, 9, random) == 1

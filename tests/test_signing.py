"""Our signatures against those of AWS's Python SDK, offline."""

import os
from datetime import UTC, datetime
from unittest import mock

import boto3
import pytest
from bedrock_agentcore.runtime import AgentCoreRuntimeClient

from agentcore_tui.aws.api.clients import DATA_PLANE, ClientPlan, find_endpoint
from agentcore_tui.aws.auth import signing
from agentcore_tui.model import SessionKey, ShellKey, parse_arn

ARN = "arn:aws:bedrock-agentcore:us-west-2:123456789012:runtime/agent-abcdefghij"
SHELL = ShellKey(SessionKey(parse_arn(ARN)[0], "s" * 33), "build")
ENDPOINT = "https://bedrock-agentcore.us-west-2.amazonaws.com"


@pytest.fixture
def sdk():
    session = boto3.Session("AKIDEXAMPLE", "secret", "token/with+signs", "us-west-2")
    moment = datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)
    with mock.patch("botocore.auth.get_current_datetime", return_value=moment):
        yield AgentCoreRuntimeClient("us-west-2", session)


@pytest.mark.parametrize("qualifier", [None, "staging"])
def test_headers(sdk, qualifier):
    credentials = sdk.session.get_credentials().get_frozen_credentials()
    url, headers = signing.signed(signing.shell_url(ENDPOINT, SHELL, qualifier), SHELL, credentials)
    their_url, theirs = sdk.connect_shell(ARN, "s" * 33, qualifier, "build")
    assert url == their_url
    assert headers == {name: theirs[name] for name in headers}
    assert "Authorization" in headers


def test_presigned(sdk):
    credentials = sdk.session.get_credentials().get_frozen_credentials()
    url, _ = signing.presigned(signing.shell_url(ENDPOINT, SHELL, None), SHELL, credentials, 60)
    assert url == sdk.connect_shell_presigned(ARN, "s" * 33, None, "build", expires=60)


@pytest.mark.parametrize(
    ("region", "fips", "host"),
    [
        ("us-west-2", "false", "bedrock-agentcore.us-west-2.amazonaws.com"),
        ("us-west-2", "true", "bedrock-agentcore-fips.us-west-2.amazonaws.com"),
        ("cn-north-1", "false", "bedrock-agentcore.cn-north-1.amazonaws.com.cn"),
    ],
)
def test_the_host_comes_from_botocore_and_nothing_is_sent_to_learn_it(region, fips, host):
    del os.environ["AWS_ENDPOINT_URL"]
    os.environ["AWS_USE_FIPS_ENDPOINT"] = fips
    with mock.patch("socket.socket.connect", side_effect=AssertionError):
        assert find_endpoint(ClientPlan(DATA_PLANE, None, region))[0] == f"https://{host}"

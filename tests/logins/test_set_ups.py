"""Whatever plain botocore resolves, we resolve."""

import asyncio
import hashlib
import json
import os
import tomllib
from pathlib import Path

import botocore.session
import pytest
import trustme

from agentcore_tui.aws.auth.identity import Identity
from agentcore_tui.protocol.failures import FailureError
from tests.support.issuer import log_in_to_sso, timestamp, write_aws_file

ROLE = "arn:aws:iam::123456789012:role"
CONFIG = f"""
[default]
aws_access_key_id = default
aws_secret_access_key = x
[profile keys]
aws_access_key_id = keys
aws_secret_access_key = x
[profile sso]
sso_session = corp
sso_account_id = 123456789012
sso_role_name = Dev
[sso-session corp]
sso_start_url = https://sso.invalid
sso_region = us-east-1
[profile old-sso]
sso_start_url = https://sso.invalid
sso_region = us-east-1
sso_account_id = 123456789012
sso_role_name = Dev
[profile login]
login_session = fresh
[profile stale-login]
login_session = stale
region = us-west-2
[profile process]
credential_process = cat HOME/.aws/printed
[profile web]
role_arn = {ROLE}/web
web_identity_token_file = HOME/.aws/profile-token
[profile only-a-region]
region = us-west-2
[profile from-container]
role_arn = {ROLE}/r
credential_source = EcsContainer
[profile from-environment]
role_arn = {ROLE}/r
credential_source = Environment
[profile from-itself]
role_arn = {ROLE}/r
source_profile = from-itself
aws_access_key_id = itself
aws_secret_access_key = x
[profile nowhere]
role_arn = {ROLE}/r
source_profile = absent
""" + "".join(
    f"[profile from-{source}]\nrole_arn = {ROLE}/r\nsource_profile = {source}\n"
    for source in ("keys", "sso", "login", "process", "web", "from-keys")
)
KEYS = {"AWS_ACCESS_KEY_ID": "exported", "AWS_SECRET_ACCESS_KEY": "x"}
WEB = {"AWS_WEB_IDENTITY_TOKEN_FILE": "HOME/.aws/pod-token", "AWS_ROLE_ARN": f"{ROLE}/pod"}
CONTAINER = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "ISSUER/container"}


def log_in_to_console(home, session, seconds):
    """Leave what `aws login` does."""
    keys = {"accessKeyId": "login", "secretAccessKey": "x", "sessionToken": "x"}
    entry = {
        "accessToken": keys | {"accountId": "123456789012", "expiresAt": timestamp(seconds)},
        "refreshToken": "first",
        "clientId": "cli",
        "dpopKey": trustme.CA().private_key_pem.bytes().decode(),
    }
    name = hashlib.sha256(session.encode()).hexdigest()
    write_aws_file(home, f"login/cache/{name}.json", json.dumps(entry))


@pytest.fixture
def set_up(issuer, home):
    def set_up(variables):
        printed = {"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "x"}
        write_aws_file(home, "config", CONFIG.replace("HOME", str(home)))
        write_aws_file(
            home, "credentials", "[file]\naws_access_key_id=file\naws_secret_access_key=x"
        )
        write_aws_file(home, "printed", json.dumps(printed))
        for name in ("pod-token", "profile-token"):
            write_aws_file(home, name, name)
        for name in ("corp", "https://sso.invalid"):
            log_in_to_sso(home, name)
        log_in_to_console(home, "fresh", 890)
        log_in_to_console(home, "stale", -60)
        for name, value in variables.items():
            os.environ[name] = value.replace("HOME", str(home)).replace("ISSUER", issuer.url)

    return set_up


async def our_keys(new_desk, profile):
    desk = new_desk(profile=profile)
    await desk.ready()
    workspace = desk.workspace
    workspace.directory.close()
    aws = await workspace.gateway.aws()
    return await aws.identity(workspace.directory.profile, "us-west-2").get()


@pytest.mark.parametrize(
    ("profile", "variables", "origin"),
    [
        (None, {}, "default"),
        (None, KEYS, "exported"),
        (None, KEYS | {"AWS_PROFILE": "keys"}, "exported"),
        (None, {"AWS_PROFILE": "keys"}, "keys"),
        (None, {"AWS_PROFILE": "keys", "AWS_DEFAULT_PROFILE": "file"}, "file"),
        (None, WEB, "pod by pod-token"),
        (None, WEB | {"AWS_PROFILE": "keys"}, "pod by pod-token"),
        (None, WEB | {"AWS_PROFILE": "from-keys"}, "r by keys"),
        (None, {"AWS_PROFILE": "web", "AWS_ROLE_ARN": f"{ROLE}/pod"}, "pod by profile-token"),
        (None, {"AWS_PROFILE": "web", "AWS_ROLE_SESSION_NAME": "me"}, "web as me by profile-token"),
        (None, CONTAINER | {"AWS_PROFILE": "only-a-region"}, "container"),
        ("default", WEB | KEYS, "default"),
        ("file", KEYS, "file"),
        ("sso", {}, "sso"),
        ("old-sso", {}, "sso"),
        ("login", {}, "login"),
        ("stale-login", {}, "refreshed login"),
        ("process", {}, "process"),
        ("web", WEB, "web by profile-token"),
        ("from-keys", {}, "r by keys"),
        ("from-sso", {}, "r by sso"),
        ("from-login", {}, "r by login"),
        ("from-process", {}, "r by process"),
        ("from-web", {}, "r by web by profile-token"),
        ("from-from-keys", {}, "r by r by keys"),
        ("from-itself", {}, "r by itself"),
        ("from-container", CONTAINER, "r by container"),
        ("from-environment", KEYS, "r by exported"),
    ],
)
async def test_we_are_whom_botocore_would_be(
    new_desk, issuer, set_up, monkeypatch, profile, variables, origin
):
    # The window lists its targets meanwhile, and the service knows few of these keys.
    monkeypatch.setattr(Identity, "refused", lambda self, secret, failure: failure)
    set_up(variables)
    ours = await our_keys(new_desk, profile)
    set_up(variables)
    session = botocore.session.Session(profile=profile)
    session.set_config_variable("region", "us-west-2")  # It does not read AWS_REGION.
    theirs = await asyncio.to_thread(lambda: session.get_credentials().get_frozen_credentials())
    found = [issuer.origins.get(keys.access_key, keys.access_key) for keys in (ours, theirs)]
    assert found == [origin, origin]


@pytest.mark.parametrize(
    ("profile", "variables", "lost", "advice"),
    [
        ("from-sso", {}, "sso/cache/*", "`aws sso login --profile sso`"),
        ("from-login", {}, "login/cache/*", "`aws login --profile login`"),
        ("from-process", {}, "printed", "credential_process of profile process"),
        (None, WEB, "pod-token", "pod-token holds a current token"),
        ("nowhere", {}, "printed", "Correct the profile"),
    ],
)
async def test_the_advice_fits_the_way_of_logging_in(
    new_desk, set_up, home, caplog, profile, variables, lost, advice
):
    caplog.set_level("CRITICAL", "botocore")
    set_up(variables)
    for path in (home / ".aws").glob(lost):
        path.unlink()
    with pytest.raises(FailureError) as caught:
        await our_keys(new_desk, profile)
    assert advice in caught.value.failure.advice


async def test_a_missing_package_is_not_blamed_on_the_login(new_desk, set_up, monkeypatch):
    set_up({})
    monkeypatch.setattr("botocore.credentials.EC", None)
    with pytest.raises(FailureError, match="Install agentcore-tui again"):
        await our_keys(new_desk, "login")


def test_an_install_gets_what_aws_login_needs_and_only_tested_websockets():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    bounds = dict(requirement.split(">=") for requirement in project["dependencies"])
    assert "botocore[crt]" in bounds
    assert ",<" in bounds["websockets"]


async def test_sign_in_outlives_a_rename_inside_botocore(new_desk, issuer, set_up, monkeypatch):
    builder = botocore.credentials.ProfileProviderBuilder
    make, providers = builder._create_process_provider, builder.providers

    def providers_after_the_rename(self, profile_name, disable_env_vars=False):
        self._create_process_provider = lambda name: make(self, name)
        try:
            return providers(self, profile_name, disable_env_vars)
        finally:
            del self._create_process_provider

    monkeypatch.delattr(builder, "_create_process_provider")
    monkeypatch.setattr(builder, "providers", providers_after_the_rename)
    set_up({})
    assert issuer.origins[(await our_keys(new_desk, "from-process")).access_key] == "r by process"


@pytest.mark.parametrize("name", ["config", "credentials"])
async def test_a_malformed_file_is_named_when_switching_profile(new_desk, home, name):
    desk = new_desk(size=(200, 40))
    await desk.open()
    write_aws_file(home, name, "[unclosed\n")
    await desk.menu("P")
    await desk.says("Unable to parse config file", "Correct that file")
    assert desk.dialogs == []


@pytest.mark.parametrize(
    "setting", ["defaults_mode = odd", "services = absent", "s3 = flat", "max_attempts = many"]
)
async def test_a_bad_setting_never_gives_a_traceback(cli, network, home, setting):
    write_aws_file(home, "config", f"[default]\n{setting}\n")
    result = await cli("targets")
    assert "Traceback" not in result.stderr
    assert "support_agent" in result.stdout or "AWS setting" in result.stderr

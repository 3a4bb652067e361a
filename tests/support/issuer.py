"""STS, SSO, sign-in and a container's agent on loopback, giving out the local service's keys."""

import hashlib
import json
import time
from datetime import UTC, datetime

from aiohttp import web
from aiohttp.test_utils import TestServer

from agentcore_tui.local.targets import ACCOUNT


def timestamp(seconds_from_now):
    return datetime.fromtimestamp(time.time() + seconds_from_now, UTC).strftime(
        "%Y-%m-%dT%H:%M:%SZ"
    )


def write_aws_file(home, name, text):
    path = home / ".aws" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def log_in_to_sso(home, name="corp", token="current"):
    """Leave what `aws sso login` does. `name` is the sso-session, or else the start URL."""
    entry = json.dumps({"accessToken": token, "expiresAt": timestamp(8 * 3600)})
    write_aws_file(home, f"sso/cache/{hashlib.sha1(name.encode()).hexdigest()}.json", entry)


class Issuer:
    def __init__(self, service):
        self._service = service
        self.seconds = 3600
        self.sso_token = "current"
        self.mfa_codes = []
        self.origins = {}
        """For each key id, the whole story of how it was obtained."""
        application = web.Application()
        application.router.add_post("/", self._sts)
        application.router.add_get("/federation/credentials", self._sso)
        application.router.add_post("/v1/token", self._sign_in)
        application.router.add_get("/container", self._container)
        self._server = TestServer(application, host="127.0.0.1")

    async def __aenter__(self):
        await self._server.start_server()
        self.url = f"http://127.0.0.1:{self._server.port}"
        return self

    async def __aexit__(self, *_):
        await self._server.close()

    def environment(self):
        return {f"AWS_ENDPOINT_URL_{name}": self.url for name in ("STS", "SSO", "SIGNIN")}

    def issue(self, origin):
        keys = self._service.issue_credentials()
        self.origins[keys[0]] = origin
        return keys

    async def _sts(self, request):
        form = await request.post()
        action = form["Action"]
        if action == "GetCallerIdentity":
            result = f"<Account>{ACCOUNT}</Account><Arn>arn:aws:iam::{ACCOUNT}:user/me</Arn>"
        else:
            self.mfa_codes += form.getall("TokenCode", [])
            signer = request.headers.get("Authorization", "").partition("=")[2].partition("/")[0]
            proof = form.get("WebIdentityToken") or self.origins.get(signer, signer)
            role = form["RoleArn"].rpartition("/")[2]
            name = form["RoleSessionName"]
            named = "" if name.startswith("botocore") else f" as {name}"
            key, secret, token = self.issue(f"{role}{named} by {proof}")
            result = (
                f"<Credentials><AccessKeyId>{key}</AccessKeyId><SessionToken>{token}</SessionToken>"
                f"<SecretAccessKey>{secret}</SecretAccessKey>"
                f"<Expiration>{timestamp(self.seconds)}</Expiration></Credentials>"
            )
        return web.Response(text=f"<R><{action}Result>{result}</{action}Result></R>")

    async def _sso(self, request):
        if request.headers["x-amz-sso_bearer_token"] != self.sso_token:
            headers = {"x-amzn-ErrorType": "UnauthorizedException"}
            return web.json_response({}, status=401, headers=headers)
        expiry = {"expiration": int(time.time() + self.seconds) * 1000}
        return web.json_response({"roleCredentials": self._in_camel_case("sso") | expiry})

    async def _sign_in(self, request):
        assert request.headers["DPoP"]
        keys = self._in_camel_case("refreshed login")
        return web.json_response({"accessToken": keys, "expiresIn": 900, "refreshToken": "next"})

    async def _container(self, _):
        keys = zip(
            ("AccessKeyId", "SecretAccessKey", "Token"), self.issue("container"), strict=True
        )
        return web.json_response(dict(keys, Expiration=timestamp(self.seconds)))

    def _in_camel_case(self, origin):
        names = "accessKeyId", "secretAccessKey", "sessionToken"
        return dict(zip(names, self.issue(origin), strict=True))

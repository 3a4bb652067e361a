import os

import pytest

from tests.support.issuer import Issuer


@pytest.fixture
async def issuer(service, network, home, monkeypatch):
    """Takes the exported keys away, so that each test says where its credentials come from."""
    # botocore works these out on import, which was before this test got its own home.
    for provider in ("botocore.credentials.SSOProvider", "botocore.tokens.SSOTokenProvider"):
        monkeypatch.setattr(f"{provider}._SSO_TOKEN_CACHE_DIR", str(home / ".aws/sso/cache"))
    del os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
    async with Issuer(service) as running:
        os.environ.update(running.environment())
        yield running

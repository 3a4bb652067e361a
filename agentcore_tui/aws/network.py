"""How to reach an endpoint safely, by botocore's rules for proxies and certificates."""

import functools
import ipaddress
import os
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from botocore import exceptions as botocore_errors
from botocore.httpsession import ProxyConfiguration, get_cert_path
from botocore.utils import get_environ_proxies
from websockets.exceptions import InvalidProxy, ProxyError

from agentcore_tui.protocol.failures import Cause, Failure, FailureError, Recovery


@dataclass(frozen=True)
class Route:
    endpoint: str
    proxy: str | None = field(default=None, repr=False)
    ca_bundle: str | None = None
    tls: ssl.SSLContext | None = None

    @property
    def proxy_host(self) -> str | None:
        """The proxy without its password."""
        return self.proxy and urlsplit(self.proxy).netloc.rpartition("@")[2]


def require_private(url: str) -> None:
    """Refuse a URL to which credentials would travel in the clear."""
    parts = urlsplit(url)
    if parts.scheme != "https" and not _is_loopback(parts.hostname or ""):
        raise FailureError(
            Failure(
                Cause.UNSAFE,
                Recovery.NONE,
                f"The endpoint {parts.scheme}://{parts.netloc} is not encrypted, "
                "so no credentials were sent.",
                "Use https://. Plain http:// works only for this computer (127.0.0.1).",
            )
        )


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def route_to(endpoint: str, ca_bundle: str | None) -> Route:
    require_private(endpoint)
    if not endpoint.startswith("https:"):
        return Route(endpoint)  # Never through a proxy, which would see the credentials.
    proxy = ProxyConfiguration(get_environ_proxies(endpoint)).proxy_url_for(endpoint)
    ca_bundle = ca_bundle or os.environ.get("REQUESTS_CA_BUNDLE") or None
    try:
        return Route(endpoint, proxy, ca_bundle, _tls_context(ca_bundle or get_cert_path(True)))
    except OSError as error:
        raise FailureError(
            Failure(
                Cause.TLS,
                Recovery.NONE,
                f"Cannot read the CA bundle {ca_bundle}.",
                "Point AWS_CA_BUNDLE, or the profile's ca_bundle, at a PEM file.",
                str(error),
            )
        ) from None


@functools.lru_cache(maxsize=8)
def _tls_context(ca_bundle: str) -> ssl.SSLContext:
    if Path(ca_bundle).is_dir():
        context = ssl.create_default_context(capath=ca_bundle)
    else:
        context = ssl.create_default_context(cafile=ca_bundle)
    # Python 3.13 turns this on and botocore does not, and many company CAs fail it.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def network_failure(error: Exception, route: Route) -> Failure:
    """Explain why a request got no answer from the service."""
    host = urlsplit(route.endpoint).netloc
    if isinstance(error, ssl.SSLCertVerificationError | botocore_errors.SSLError):
        return Failure(
            Cause.TLS,
            # A hotel's sign-in page looks just like this, and goes away.
            Recovery.BACK_OFF,
            f"The TLS certificate of {host} could not be verified.",
            "If a proxy inspects TLS, set AWS_CA_BUNDLE or the profile's ca_bundle to its CA.",
            getattr(error, "verify_message", ""),
        )
    if isinstance(error, InvalidProxy | ImportError):
        # The error's own text would show the proxy's password.
        return Failure(
            Cause.PROXY,
            Recovery.NONE,
            f"The proxy {route.proxy_host} is not one that can be used.",
            "Set HTTPS_PROXY to an http:// or https:// URL.",
        )
    detail = "" if isinstance(error, botocore_errors.BotoCoreError) else str(error)
    if route.proxy and isinstance(
        error, ProxyError | OSError | botocore_errors.ProxyConnectionError
    ):
        return Failure(
            Cause.PROXY,
            Recovery.BACK_OFF,
            f"Cannot get through the proxy {route.proxy_host} to {host}.",
            "Check HTTPS_PROXY, its password, and NO_PROXY.",
            detail,
        )
    return Failure(
        Cause.NETWORK,
        Recovery.BACK_OFF,
        f"Cannot reach {host}.",
        "Check the network, the region and any endpoint setting.",
        detail,
    )

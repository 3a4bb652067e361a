"""Refusals, in the form that AWS's clients parse."""

from collections.abc import Mapping

from aiohttp import web


class ServiceError(Exception):
    def __init__(
        self,
        status: int,
        name: str,
        message: str,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.name = name
        self.message = message
        self.headers = dict(headers or {})

    def response(self, *, is_named_in_body: bool = False) -> web.Response:
        # A runtime passes its container's complaint on, under the container's own key.
        key = "error" if self.status == 424 else "message"
        name = {"__type": self.name} if is_named_in_body else {}
        response = web.json_response({key: self.message, **name}, status=self.status)
        if self.name:
            response.headers["x-amzn-ErrorType"] = self.name
        response.headers.update(self.headers)
        return response


def invalid(message: str) -> ServiceError:
    return ServiceError(400, "ValidationException", message)


def unauthorized(message: str) -> ServiceError:
    return ServiceError(401, "UnauthorizedException", message)


def access_denied(message: str) -> ServiceError:
    return ServiceError(403, "AccessDeniedException", message)


def not_found(message: str) -> ServiceError:
    return ServiceError(404, "ResourceNotFoundException", message)


def conflict(message: str) -> ServiceError:
    return ServiceError(409, "RetryableConflictException", message)


def runtime_refused(message: str) -> ServiceError:
    return ServiceError(424, "RuntimeClientError", message)


def over_quota(message: str) -> ServiceError:
    return ServiceError(429, "ServiceQuotaExceededException", message)

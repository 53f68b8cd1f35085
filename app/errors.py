"""Every failure that a caller can cause or meet. The API maps the classes to statuses."""

from collections.abc import Sequence


class ForecastdError(Exception):
    """A message says what was expected, what came and how to fix it."""

    code = "error"

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        location: str | None = None,
        causes: Sequence[tuple[str, str]] = (),
    ) -> None:
        """`causes` holds (location, message) pairs, where one `location` is not enough."""
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.causes = [(location, message)] if location else list(causes)


class InvalidInput(ForecastdError):
    code = "invalid_input"


class LimitExceeded(InvalidInput):
    code = "limit_exceeded"


class TimeLimit(ForecastdError):
    code = "time_limit"


class ConnectionFailed(ForecastdError):
    """A source or a destination could not be reached, or refused what was asked of it."""

    code = "connection_failed"


class NotFound(ForecastdError):
    code = "not_found"


class Conflict(ForecastdError):
    code = "conflict"


class Unauthorized(ForecastdError):
    code = "unauthorized"


class Forbidden(ForecastdError):
    code = "forbidden"


class Unavailable(ForecastdError):
    """Trying again later can succeed."""

    code = "unavailable"


class Overloaded(Unavailable):
    code = "overloaded"


class CannotStart(ForecastdError):
    code = "cannot_start"

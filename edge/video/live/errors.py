"""Why a stream gives no video, in words that never repeat its address, which may hold a password."""

import ssl

import av

# Raising them bears a slower network, and notices a stalled camera later.
OPEN_TIMEOUT_S, READ_TIMEOUT_S = 10.0, 5.0
REFUSED = "it refused the user name or password. Correct them in the URL or in `password_file`"
NOT_FOUND = "it has no stream at that path. Correct the URL"


class StreamError(Exception):
    """Its text is fit to show."""


def explain(error: Exception) -> str:
    """FFmpeg's own text ends with the address, so only its reason is kept."""
    if isinstance(error, StreamError):
        return str(error)
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return REFUSED
    if isinstance(error, av.HTTPNotFoundError):
        return NOT_FOUND
    if isinstance(error, av.ExitError | TimeoutError):
        return "it sent nothing in time. Check its power and network"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}). Check the port, and that it offers TLS 1.2 or later"
    return f"{getattr(error, 'strerror', None) or type(error).__name__}. Check its power, its connection and the URL"

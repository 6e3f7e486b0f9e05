"""Where to watch a passage: a link into the site's recorder, or a place in a recording."""

import math
import re
from datetime import UTC, datetime
from urllib.parse import quote, unquote, urlsplit

import msgspec

MAX_URL_LETTERS = 500
MAX_FILE_BYTES = 500
PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
# What RFC 3986 allows, less the apostrophe, which could end an attribute in a page.
URL_LETTERS = r"[A-Za-z0-9\-._~:/?#\[\]@!$&()*+,;=%]"
SECRET_PARAMETER = re.compile(
    r"[?&;#/](?:[\w.-]*(?:passw(?:or)?d|pwd|secret|token|apikey)|(?:[\w.-]*[_.-])?(?:pass|pw|auth|key|sid|session))=",
    re.IGNORECASE,
)


class VideoLink(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    url: str = ""  # the camera's `video_url`, filled in
    file: str = ""  # of a recording, starting at the folder that the camera's `source` names
    offset_s: float = 0.0

    @property
    def place(self) -> str:
        """Such as "north/monday.mp4 at 1:23"; empty for a live camera."""
        minutes, seconds = divmod(int(self.offset_s), 60)
        clock = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
        return self.file and f"{self.file} at {clock}:{seconds:02}"


def fill_url(template: str, start_s: float, end_s: float) -> str:
    """Put a passage's times, widened to whole seconds, into a `video_url`."""
    first_s = math.floor(start_s)
    last_s = math.floor(end_s) + 1
    values: dict[str, object] = {"duration": last_s - first_s}
    for ending, time_s in (("", first_s), ("_end", last_s)):
        values[f"unix{ending}"] = time_s
        values[f"unix_ms{ending}"] = time_s * 1000
        values[f"iso{ending}"] = quote(f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%dT%H:%M:%SZ}")
    if set(PLACEHOLDER.findall(template)) - values.keys():
        raise ValueError(f"has an unknown placeholder. Use {', '.join(f'{{{name}}}' for name in values)}")
    filled = PLACEHOLDER.sub(lambda match: str(values[match[1]]), template)
    return "".join(letter if re.fullmatch(URL_LETTERS, letter) else quote(letter) for letter in filled)


def url_fault(url: str) -> str | None:
    """Why a link may not be stored and shown. The reason never repeats the link."""
    if len(url) > MAX_URL_LETTERS:
        return f"is longer than {MAX_URL_LETTERS} characters"
    # A password that holds "/", "?" or "#" is not where a URL parser looks for one.
    if re.match(r"\w+://(?:[^/?#]*@|[^/?#:\[]*:(?!\d+(?:[/?#]|$)).*@)", url) or SECRET_PARAMETER.search(unquote(url)):
        return "holds a user, password or token, which all who get an alert would see. Let the recorder ask for it"
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return None if re.fullmatch(f"{URL_LETTERS}+", url) else "holds characters that a link may not"
    except ValueError:
        pass
    return "must start with http:// or https:// and a host"

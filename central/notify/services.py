"""Send a message through Apprise, to e-mail, a chat, a phone or syslog. Its URL is a secret, so nothing repeats it."""

import logging
from pathlib import Path
from urllib.parse import quote

from apprise import Apprise, AppriseAsset, AppriseAttachment, NotifyBase, NotifyFormat, NotifyType, OverflowMode
from apprise.attachment.memory import AttachMemory

from central.notify.sentences import Notice
from central.notify.webhook import DeliveryError
from protocol.errors import InputError
from protocol.secret_file import read_secret

# Raising it waits out a slower service. One that takes the message and answers later than this gets it again.
TIMEOUT_S = 15.0
# The services that are known to show a message as it is. Any other may read markup and mentions in it.
PLAIN_SCHEMES = frozenset(("mailto", "mailtos", "syslog", "rsyslog", "json", "jsons", "xml", "xmls", "form", "forms"))
URL_SIGNS = "%/:?&=#+,;!$"  # any other could end a link in some markup
SOCKET_ERROR = "Socket Exception"

# Its log can quote a URL, so it goes nowhere. `send` picks the cause of a failure from it.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)


class AppriseService:
    def __init__(self, file: Path) -> None:
        url = _read_url(file)
        # No picture is fetched from Apprise's own site, and an alert goes to the host that was named, or nowhere.
        asset = AppriseAsset(
            app_id="Doorsight",
            app_desc="Doorsight",
            image_url_mask="",
            image_url_logo="",
            image_path_mask="",
            http_redirects=False,
            interpret_emojis=False,
            service_timeout=0,
        )
        plugin = Apprise.instantiate(url, asset)
        if not isinstance(plugin, NotifyBase):
            raise InputError(
                f"{file}: Apprise cannot use this URL. Compare it with the forms in docs/notifications.md, and write "
                "any @, #, / or % in a password as %40, %23, %2F or %25."
            )
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, TIMEOUT_S)
        if plugin.overflow_mode == OverflowMode.UPSTREAM:  # a message that is refused as too long would block the rest
            plugin.overflow_mode = OverflowMode.TRUNCATE
        self._apprise, self._format = Apprise(plugin, asset), plugin.resolve_format(NotifyFormat.TEXT)
        self.name = str(plugin.service_name)
        self._scheme = url.partition(":")[0].lower()
        self.plain = self._scheme in PLAIN_SCHEMES and self._format != NotifyFormat.MARKDOWN
        self.takes_files = bool(plugin.attachment_support)

    def send(self, notice: Notice, page: str = "") -> str:
        """Attach any `page` as report.html. Return why some recipients missed it, or raise if all did."""
        links = {"Open": notice.link} | ({"Video": quote(notice.video, URL_SIGNS)} if notice.video else {})
        body, body_format = "\n".join([notice.text, *links.values()]), NotifyFormat.TEXT
        if self._format == NotifyFormat.MARKDOWN:  # Apprise would escape the links, and the text has no markup left
            lines = [*notice.text.split("\n"), " ".join(f"[{label}]({link})" for label, link in links.items())]
            body, body_format = "\n\n".join(lines), self._format
        files = AppriseAttachment(AttachMemory(page, "report.html", "text/html")) if page else None
        logs: list[tuple[str, str]] = []
        result = self._apprise.notify(
            body,
            notice.title,
            NotifyType.WARNING if notice.urgent else NotifyType.INFO,
            body_format,
            attach=files,
            log_callback=lambda entry, _: logs.append((entry.level, entry.message)),
            log_level=logging.DEBUG,
        )
        if result:
            return ""
        cause = next((message for level, message in logs if level in ("WARNING", "ERROR")), "It gave no cause.")
        if self._scheme.startswith("mailto"):  # the server's answer; for a web service it would hold the URL
            cause += "".join(text.removeprefix(SOCKET_ERROR) for _, text in logs if text.startswith(SOCKET_ERROR))
        # Apprise cannot send again to only some recipients, and the others must not get it at every retry.
        if any(level == "INFO" and message.startswith("Sent") for level, message in logs):
            return cause
        raise DeliveryError(cause)


def _read_url(file: Path) -> str:
    lines = [line.strip() for line in read_secret(file, "url_file").splitlines()]
    urls = [line.strip("\"'") for line in lines if line and not line.startswith("#")]
    if len(urls) != 1:
        raise InputError(
            f"{file}: it has {len(urls)} lines. Write one Apprise URL, and give each other its [[notify]]."
        )
    return urls[0]

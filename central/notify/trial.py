"""Try each destination as the daemon would use it, without touching its queue."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from central.config.daemon import CentralSettings
from central.config.destination import Destination, named
from central.config.policy import Policy
from central.export.manager import weekly_report
from central.notify.notifier import console_url
from central.notify.senders import open_service
from central.notify.sentences import Notice, Phrasing
from central.notify.webhook import DeliveryError, Webhook
from central.store.database import FILE_NAME, memory_store, open_store
from protocol.errors import InputError


def try_destinations(
    destinations: Sequence[Destination], settings: CentralSettings, policy: Policy, state: Path | None, *, send: bool
) -> dict[str, str]:
    """Why each failed, or an empty text. Without `send`, only their files are read."""
    notice = Phrasing(policy.timezone, console_url(settings)).trial() if send else None
    page = _last_report(state, policy) if send and any(each.weekly_report for each in destinations) else ""
    trials = {name: partial(_try_service, each, notice, page) for name, each in named(destinations).items()}
    if settings.webhook_file:
        trials["[central] webhook_file"] = partial(_try_webhook, settings.webhook_file, notice)
    if not trials:
        raise InputError('Nothing is sent anywhere. Add a [[notify]] table with url_file = "phone.url".')
    with ThreadPoolExecutor(len(trials)) as pool:
        return dict(zip(trials, pool.map(_failure, trials.values()), strict=True))


def _failure(trial: Callable[[], str]) -> str:
    try:
        return trial()
    except (DeliveryError, InputError) as error:
        return str(error)


def _try_service(destination: Destination, notice: Notice | None, page: str) -> str:
    service = open_service(destination)
    return service.send(notice, page if destination.weekly_report else "") if notice else ""


def _try_webhook(file: Path, notice: Notice | None) -> str:
    webhook = Webhook(file)
    return webhook.send(notice, {"event_type": "test"}) if notice else ""


def _last_report(state: Path | None, policy: Policy) -> str:
    with closing(open_store(state) if state and (state / FILE_NAME).exists() else memory_store()) as db:
        return weekly_report(db, policy, time.time()).html

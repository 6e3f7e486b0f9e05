"""Tell other systems of alerts, their withdrawal and new links. No message holds a face."""

from central.notify.notifier import Notifier

__all__ = ["Notifier"]

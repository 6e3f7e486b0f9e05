"""Warn before a certificate expires."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache

from cryptography import x509

# Raising it gives more time to visit a box, and shows the warning for longer.
NOTICE_S = 30 * 86_400


@lru_cache(maxsize=1024)
def pem_expiry_s(pem: str) -> float | None:
    """When the first certificate in a PEM text expires; None if it holds none."""
    try:
        return x509.load_pem_x509_certificate(pem.encode()).not_valid_after_utc.timestamp()
    except (ValueError, x509.InvalidVersion):
        return None


def expiry_warnings(subject: str, expiry_s: float | None, now_s: float) -> Iterator[str]:
    if expiry_s is not None and expiry_s - now_s < NOTICE_S:
        day = datetime.fromtimestamp(expiry_s, UTC).date()
        yield f"{subject} {'expires' if expiry_s > now_s else 'expired'} on {day}. Renew it."

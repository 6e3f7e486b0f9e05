"""How the agent tells on-signal cameras of live swipes."""

import threading
from collections import defaultdict, deque

# More than can arrive at one door between two packets of video.
REMEMBERED = 64


class RecentSwipes:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._times_s: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=REMEMBERED))

    def note(self, zone: str, time_s: float) -> None:
        with self._lock:
            self._times_s[zone].append(time_s)

    def any_between(self, zone: str, since_s: float, until_s: float) -> bool:
        with self._lock:
            return any(since_s <= time_s <= until_s for time_s in self._times_s[zone])

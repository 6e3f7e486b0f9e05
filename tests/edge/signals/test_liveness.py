"""What a live source vouches for, stepped through second by second."""

import msgspec

from formats.access.liveness import Liveness, LivenessState
from tests.edge.signals.reading import BERLIN, Outcome

NOW_S = 1_800_000_000


class Script:
    """Times are seconds from the start."""

    def __init__(self, promised=False):
        self.now, self.promised, self.outcome = 0, promised, Outcome([], [], [])
        self.liveness = Liveness(BERLIN, NOW_S, 1)
        self.liveness.tracker.zones.add("north")

    def wait(self, until):
        for now in range(self.now + 1, until + 1):
            self.outcome.coverage += self.liveness.report("panel", NOW_S + now, promised=self.promised)
        self.now = until

    def event(self, time, arrival=None):
        self.wait(time if arrival is None else arrival)
        self.liveness.saw(NOW_S + time, NOW_S + time, NOW_S + self.now)

    def restart(self, until):
        state = msgspec.json.decode(msgspec.json.encode(self.liveness.state), type=LivenessState)
        self.liveness, self.now = Liveness(BERLIN, NOW_S + until, 1, state=state), until

    def vouched(self, *times):
        return [time for time in times if self.outcome.vouches("north", NOW_S + time)]


def test_an_event_vouches_for_its_own_passage_at_once_and_not_for_a_long_silence():
    script = Script()
    script.event(100)
    script.wait(104)
    assert script.vouched(70, 85, 103, 104) == [85, 103]
    script.event(180)
    script.event(1000)
    script.wait(1100)
    assert script.vouched(140, 195, 300, 990, 1015, 1050) == [140, 195, 990, 1015]


def test_a_promise_vouches_for_silence_but_not_while_nobody_listened():
    script = Script(promised=True)
    script.wait(100)
    script.restart(200)
    script.wait(300)
    assert script.vouched(50, 150, 250, 300) == [50, 250]


def test_a_short_break_is_a_hole_unless_the_sender_retries():
    for retries in (False, True):
        script = Script()
        script.event(100)
        script.restart(130)
        if retries:
            script.event(120, arrival=131)
        script.event(140)
        script.wait(200)
        assert script.vouched(110, 145) == [110, 145][not retries :]


def test_the_last_few_events_of_a_long_outage_do_not_vouch_for_all_of_it():
    script = Script()
    script.event(100)
    script.restart(7200)
    script.event(6900, arrival=7200)
    script.event(7050, arrival=7201)
    script.wait(7300)
    assert script.vouched(3000, 6890, 7000) == [6890, 7000]


def test_a_backlog_vouches_as_a_log_does_across_a_restart_and_waits_before_its_end():
    script = Script()
    script.event(-900_000, arrival=1)
    script.event(-90_000, arrival=1)
    script.restart(5)
    script.event(-50_000, arrival=6)
    script.wait(12)
    assert script.vouched(-49_999) == []
    script.wait(100)
    assert script.vouched(-900_030, -500_000, -70_000, -49_950, -49_900, 50) == [-900_030, -70_000, -49_950]


def test_neither_a_repeat_nor_a_date_in_the_future_vouches_for_more():
    script = Script()
    script.event(100)
    script.event(100, arrival=500)
    script.event(5000, arrival=600)
    script.wait(1000)
    assert script.vouched(110, 150, 300, 610, 900, 5000) == [110]

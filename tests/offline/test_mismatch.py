from zoneinfo import ZoneInfo

import numpy as np
import pytest

from offline.mismatch import LogSpans, check_footage, shifted_from_faces, spans_by_zone
from protocol.errors import InputError
from tests.scenes import START

T0 = START.timestamp()
FOOTAGE = spans_by_zone(("front", T0 + day * 86_400, T0 + day * 86_400 + 300) for day in range(2))


def logs(times_s, zone="front"):
    spans = spans_by_zone((zone, T0 + time_s, T0 + time_s) for time_s in times_s)
    return LogSpans("badges.csv", ZoneInfo("Europe/Berlin"), spans)


def test_a_log_that_meets_the_footage_needs_no_remark():
    assert check_footage(logs([-4000, 20, 9000]), FOOTAGE) == []


def test_other_zones_are_refused_with_both_sides_names():
    with pytest.raises(InputError, match=r"badges\.csv.*log has 'Main door'.*cameras have 'front'"):
        check_footage(logs([20], "Main door"), FOOTAGE)


def test_a_log_in_utc_is_refused_with_the_time_zone_that_explains_it():
    with pytest.raises(InputError, match=r"1 h later.*log is written in UTC,.*named in UTC\+02:00"):
        check_footage(logs(np.array([20, 100, 86_420]) - 3600), FOOTAGE)


def test_a_log_of_other_days_is_refused_with_both_periods():
    with pytest.raises(InputError, match=r"log runs from 2026-04-01.*footage runs from 2026-03-02 09:00:00.*day_order"):
        check_footage(logs([30 * 86_400]), FOOTAGE)


def test_a_short_clip_in_a_lull_of_a_long_log_is_only_remarked_on():
    (remark,) = check_footage(logs(range(-20_500, 40_000, 1000)), FOOTAGE)
    assert "no swipe falls within the footage" in remark


def test_a_camera_whose_zone_has_no_swipes_is_remarked_on():
    (remark,) = check_footage(logs([20]), {**FOOTAGE, "back": FOOTAGE["front"]})
    assert "no row is in 'back'" in remark


@pytest.mark.parametrize("seed", range(5))
def test_faces_show_a_shift_in_unbroken_footage_and_none_in_a_right_or_unrelated_log(seed):
    rng = np.random.default_rng(seed)
    arrivals_s, unrelated_s = rng.uniform(0, 86_400, (2, 300))
    tracks = spans_by_zone(("front", T0 + time_s, T0 + time_s + 2) for time_s in arrivals_s + rng.normal(2, 1, 300))
    assert "5.5 h earlier" in shifted_from_faces(logs(arrivals_s + 5.5 * 3600), tracks)
    assert shifted_from_faces(logs(arrivals_s), tracks) is None
    assert shifted_from_faces(logs(unrelated_s), tracks) is None
    assert shifted_from_faces(logs(arrivals_s + 890), tracks) is None


def test_a_log_whose_clock_is_minutes_off_is_not_refused():
    (remark,) = check_footage(logs(np.array([20, 100, 86_420]) + 840), FOOTAGE)
    assert "no swipe falls within the footage" in remark

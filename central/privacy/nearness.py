"""Which tracks were near a signal, by the clock alone, so that it holds before anything has been concluded."""

# How far from its swipe, after the door's learned delay, a face may be. Raising it makes erasure surer to reach
# a face that was never recognised, and takes or keeps more faces of passers-by.
REACH_S = 10
# Bounds the search of the index. Raising it finds longer loiterers and slows retention.
LONGEST_TRACK_S = 300
LONGEST_SWIPE_S = 60  # from a log with no seconds

DELAY_SQL = "coalesce((SELECT delay_s FROM doors WHERE doors.zone = signals.zone), 0)"
TRACK_NEAR_SWIPE_SQL = f"""
    signals.kind = 'swipe' AND tracks.zone = signals.zone
    AND tracks.start_s BETWEEN signals.start_s + {DELAY_SQL} - {REACH_S + LONGEST_TRACK_S}
                           AND signals.end_s + {DELAY_SQL} + {REACH_S}
    AND tracks.end_s >= signals.start_s + {DELAY_SQL} - {REACH_S}"""

"""Follow the delay from a reader's swipes to a camera's faces, as the reader's clock drifts and steps.

The delay is a hidden Markov chain over the swipes, with one more state for a clock that is out of step altogether.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from central.inference.arrays import NOBODY, Bools, Floats, Ints, ranges, totals
from central.inference.parameters import Limit, Prior

STEP_S, SPREAD_S = 2.0, 1.5  # between the chain's delays, and of a face around one
# A generous share of swipes that meet nobody. Lowering it takes a camera that misses faces for a wrong clock sooner.
UNMET = 0.4
# What a face counts for at a linked ID's swipe, if it is the owner's or a stranger's. A colleague's counts for nothing.
OWNER_WEIGHT, STRANGER_WEIGHT = 20.0, 0.02
FEW, LEAST_GAIN = 24, 0.15  # a clock in step gains about 0.5 in log odds from each passage, or more
STRANGER = -2
ENDS, SWIPES_AT_ONCE = 64, 1024


@dataclass(frozen=True)
class Stream:
    """One camera's faces and its zone's swipes, each in order of time."""

    swipe_s: Floats
    stretch_s: float  # how long a swipe's stretch of time usually is
    owner: Ints  # (swipes,) or NOBODY
    watched: Bools  # (swipes,) its face would have been kept
    due: Bools  # (swipes,) its face should be found at some delay
    filmed: Callable[[Floats, Floats], Bools]  # whether the camera was recording throughout each stretch
    face_s: Floats
    entering: Floats  # (faces,) the chance that it came in
    crowding: Floats  # (faces,) how many faces a second pass around it
    person: Ints  # (faces,) STRANGER for a face that has no ID, NOBODY where there is no face to tell by

    def log_ratios(self, rows: Ints, delays_s: Floats) -> Floats:
        """(rows, delays): how much likelier the faces are if the swipe's came after that delay than if none did."""
        spread = np.hypot(SPREAD_S, self.stretch_s / np.sqrt(12)) / STEP_S
        margin, swipe_s = int(4 * spread) + 1, self.swipe_s[rows]
        width, first_s = len(delays_s) + 2 * margin, swipe_s + delays_s[0] - (margin + 0.5) * STEP_S
        row, face = ranges(*np.searchsorted(self.face_s, (first_s, first_s + width * STEP_S)))
        owner, person = self.owner[rows][row], self.person[face]
        fits = np.where(person == owner, OWNER_WEIGHT, STRANGER_WEIGHT * (person == STRANGER))
        weight = self.entering[face] / self.crowding[face] * np.where((owner == NOBODY) | (person == NOBODY), 1, fits)
        column = np.minimum((self.face_s[face] - first_s[row]) // STEP_S, width - 1).astype(int)
        table = totals(row * width + column, weight, len(rows) * width).reshape(-1, width)
        kernel = np.exp(-0.5 * (np.arange(-margin, margin + 1) / spread) ** 2)
        density = np.einsum(
            "ijk,k->ij", sliding_window_view(table, len(kernel), axis=1), kernel / kernel.sum() / STEP_S
        )
        ratio = UNMET + (1 - UNMET) * density
        counted = np.repeat(self.due[rows, None], len(delays_s), axis=1)
        unsure = self.watched[rows] & ~self.due[rows]
        due_s = (swipe_s[unsure, None] + delays_s).ravel()
        counted[unsure] = self.filmed(due_s, due_s).reshape(-1, len(delays_s))
        log_ratios: Floats = np.log(np.where(counted, ratio, np.maximum(ratio, 1)))
        return log_ratios


def follow_delay(stream: Stream, known: tuple[float, bool] | None) -> tuple[Floats, Bools]:
    """Each swipe's delay, and whether the clock was in step there. `known` gives the same for just before."""
    centre_s, steps = known[0] if known else 0.0, int(Limit.delay_s / STEP_S) + 2
    delays_s = centre_s + STEP_S * np.arange(-steps, steps + 1)
    lost = len(delays_s)
    if known:
        scores = _surely(steps if known[1] else lost, lost + 1)
    else:  # small delays are likelier
        scores = np.append(-np.log1p((delays_s / 5) ** 2), -Prior.clock_step)
    path = np.zeros(len(stream.swipe_s), int)
    # The first and the last swipes are always searched, and those between only where the delay is not steady.
    cuts = np.linspace(ENDS, len(path) - ENDS, (2 + len(path) // SWIPES_AT_ONCE) * (len(path) > 4 * ENDS), dtype=int)
    parts = np.split(np.arange(len(path)), cuts)
    was_steady = False
    for number, rows in enumerate(parts):
        state = int(scores.argmax())
        if 0 < number < len(parts) - 1 and state != lost and _is_steady(stream, rows, delays_s[state]):
            path[rows], scores, was_steady = state, _surely(state, lost + 1), True
        else:
            path[rows], scores = viterbi(scores, np.pad(stream.log_ratios(rows, delays_s), ((0, 0), (0, 1))))
    # Where many swipes and many people hardly meet at any delay, the clock is likelier wrong than the people.
    many = min(len(path), stream.entering.sum()) - FEW
    if not (known or was_steady or stream.stretch_s) and many > 0 and scores.max() < LEAST_GAIN * many:
        path[:] = lost
    return np.append(delays_s, centre_s)[path], path != lost


def _surely(state: int, count: int) -> Floats:
    return np.where(np.arange(count) == state, 0, -np.inf)


def _is_steady(stream: Stream, rows: Ints, delay_s: float) -> bool:
    """Whether these swipes meet faces at this delay, and no run of them does much better at a nearby one or at none."""
    near = stream.log_ratios(rows, delay_s + STEP_S * np.arange(-2, 3))
    gains = np.cumsum(np.column_stack([near[:, 0], near[:, -1], np.zeros(len(rows))]) - near[:, [2]], axis=0)
    best_runs = (gains - np.minimum.accumulate(np.minimum(gains, 0))).max(axis=0)
    met = near[:, 2].mean() > LEAST_GAIN
    return bool(met and (best_runs < (Prior.clock_step, Prior.clock_step, Prior.clock_drift)).all())


def viterbi(scores: Floats, table: Floats) -> tuple[Ints, Floats]:
    """The likeliest path through (swipes, states) log ratios, and the last scores."""
    history = [scores]
    for log_ratios in table:
        reached, drifted = np.maximum(scores, scores.max() - Prior.clock_step), scores[:-1] - Prior.clock_drift
        np.maximum(reached[1:-1], drifted[:-1], out=reached[1:-1])
        np.maximum(reached[:-2], drifted[1:], out=reached[:-2])
        history.append(scores := reached + log_ratios)
    path, state, lost = np.zeros(len(table), int), int(scores.argmax()), len(scores) - 1
    for row in reversed(range(len(table))):
        path[row], before = state, history[row]
        ways = [(before[state], state), (before[best := int(before.argmax())] - Prior.clock_step, best)]
        ways += [
            (before[near] - Prior.clock_drift, near) for near in (state - 1, state + 1) if 0 <= near < lost != state
        ]
        state = max(ways, key=lambda way: way[0])[1]
    return path, scores

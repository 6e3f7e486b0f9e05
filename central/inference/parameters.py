"""The model's priors, its decision thresholds and its compute limits. docs/method.md says where each one acts."""


class Prior:
    """What is believed before the site has spoken. The first four are only starting points, and are estimated."""

    borrowed = 0.03  # the share of swipes made by someone who may not use the card
    seen = 0.9  # the share of swipes whose maker a camera catches
    strays_per_s = 0.02  # passages with no swipe, near a swipe
    spread_s = 2.5  # of the delay from a swipe to its passage
    # Among swipes with another's card, the share by people with no ID. A site has too few of them to estimate it.
    stolen = 0.6
    # The share of an ID's swipes at which the camera sees only other people. Raising it forgives more
    # misses, and needs more passages to tell a holder from a frequent companion.
    missed = 0.11
    # Passages without the ID for each one with it, by card and by Wi-Fi. Raising them lets a guard pass for a
    # holder for longer.
    absences = (0.2, 0.6)
    # What a Wi-Fi session's evidence is worth beside a swipe's: phones stay behind, join late and travel in groups.
    session_worth = 0.75
    second_id = 0.05  # the odds that someone holds another ID as well
    # The odds that a second face on one card is the holder with a new look, and not someone else. Raising it joins
    # a new beard sooner, and a thief who resembles the holder too.
    new_look = 3.0
    # Strangers' passages that are taken to have happened already. Raising it makes a new person likelier.
    unseen_faces = 60
    # What a clock's step, and its drift by two seconds, cost in log odds. Lowering them follows a clock sooner, and
    # takes more runs of thefts for a clock's fault.
    clock_step, clock_drift = 12.0, 4.0


class Threshold:
    """Where a chance becomes a decision. The one for alerts follows from the site's `false_per_1000`."""

    linked = 0.95  # an ID's chance of its person. Raising this or the next trades recall for precision.
    sure = 0.9  # a track's chance of its person or ID, and a `low` alert's chance
    high = 0.85  # an alert's chance that it is right and that its face is a stranger's, for it to be `high`
    colleague = 0.99  # that someone who did not swipe has an ID, for the alert to be `low`
    # The log odds from which a holder keeps a card, however long someone else uses it afterwards.
    established = 9.0
    # Recurring faces share a card if none of them makes more than this part of their swipes. Raising it takes a
    # regular borrower for a sharer.
    turns = 0.77
    # Uses of one card, or sightings with no swipe, from which they are a pattern and no longer separate alerts.
    pattern = 4


class Gap:
    """The longest pause within one of these, in seconds."""

    retry = 8.0  # one card's tries at a reader
    group = 6.0  # people who come in together
    visit = 45.0  # one person's visit to a door: a track may break, or its owner stop to talk
    stay = 900.0  # the sightings of someone who works in view of a camera


class Limit:
    """Raising these costs time or memory, and changes little else."""

    delay_s = 900  # between a reader's clock and its camera's
    trial_rounds, open_rounds = 4, 6
    settled = 0.015  # rounds end once less than this share of faces change
    fitted_faces = 24_000  # from which the metric and the calibration are estimated
    nearest = 4  # people who are scored for a face that no swipe explains
    strangers_in_reach = 1024  # before and after each lone face, among whom its like is looked for
    rows_at_once = 1024

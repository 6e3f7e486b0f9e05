"""What can happen to an alert, and the evidence on which it does."""

from typing import Literal

# An escalation makes an alert graver. A revision changes anything else that it says.
Change = Literal[
    "raised",
    "escalated",
    "revised",
    "withdrawn",
    "reinstated",
    "confirmed",
    "dismissed",
    "reopened",
    "held",
    "released",
]
Ground = Literal[
    "correction",
    "late-swipe",
    "own-swipe",
    "holder",
    "reissue",
    "shared",
    "owed-none",
    "holder-swiped",
    "colleague",
    "clearer",
    "repeats",
]
GROUNDS: dict[Ground, str] = {
    "correction": "An operator corrected who this person is.",
    "late-swipe": "This person's swipe arrived late.",
    "own-swipe": "A swipe at that moment proved to be this person's own.",
    "holder": "This person has since been recognised as the card's holder.",
    "reissue": "The roster now says that the card had been reissued.",
    "shared": "The card proved to be a shared one.",
    "owed-none": "This person owed no swipe: they did not come in, or were seen twice in one passage.",
    "holder-swiped": "The card's holder proved to have made the swipe.",
    "colleague": "This person has since been found to be, or most likely to be, the holder of an ID.",
    "clearer": "The passage has since become clearer.",
    "repeats": "Other passages belong to the same incident.",
}

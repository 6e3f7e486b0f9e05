"""Links, each with how far its person may be named by looks alone."""

from collections.abc import Sequence

import numpy as np

from central.inference.arrays import Floats, Ints, totals
from central.inference.conclusions import Link
from central.inference.credentials import Issue
from central.inference.rounds import Learned
from central.inference.scene import Scene

# A person who comes without their ID this often, and in this much more of their passages than others do, may be
# two people who look the same. Raising them names habitual tailgaters for longer, and such doubles too.
ODD_ABSENCES, ODD_SHARE, ODD_CHANCE = 4, 0.35, 0.5


def make_links(scene: Scene, learned: Learned, issues: Sequence[Issue]) -> list[Link]:
    owners, links = learned.ownership.owners, []
    look_alike = _look_alike_chances(scene, learned, np.unique([issue.holder for issue in issues]).astype(int))
    for issue in issues:
        person, confidence = int(owners.person[issue.holder]), float(owners.confidence[issue.holder])
        links.append(Link(issue, person, confidence, float(look_alike[person])))
    return links


def _look_alike_chances(scene: Scene, learned: Learned, holders: Ints) -> Floats:
    """(persons,) The risk is a thin template, on a site too young to have met its look-alikes."""
    grouping, ownership = learned.grouping, learned.ownership
    passages = totals(ownership.owners.person[holders], ownership.hits[holders], grouping.count)
    linked = passages > 0
    typical = np.median(passages[linked]) if linked.any() else 1
    owed = scene.faces.expected & (grouping.person >= 0)
    without = totals(scene.pairs.face, learned.assignment.owned, len(scene.faces)) < 0.5
    absences, due = (totals(grouping.person[owed], counted[owed], grouping.count) for counted in (without, owed))
    usual_share = absences[linked].sum() / max(due[linked].sum(), 1)
    odd = (absences >= ODD_ABSENCES) & (absences > (usual_share + ODD_SHARE) * due)
    chance: Floats = np.maximum(1 / np.maximum(passages * typical, 1), ODD_CHANCE * odd)
    return chance

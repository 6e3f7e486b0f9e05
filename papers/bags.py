"""The identity paper's method on a table of bags."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from models.catalog import ModelChoice
from offline.bags import Bag, BagLink
from offline.workers import Progress
from papers.discovery import TAU, PaperObservation, Selector, describe_as_published, dominant_sets


def discover_as_published(
    bags: Sequence[Bag], choice: ModelChoice, cropped: bool, selector: Selector, tau: float | None, progress: Progress
) -> list[BagLink]:
    """A link's confidence is its face's participation in the dominant set."""
    features, has_face = describe_as_published([face for bag in bags for face in bag.faces], choice, cropped, progress)
    first = [0, *accumulate(len(bag.faces) for bag in bags)]
    rows = [[row for row in range(*bounds) if has_face[row]] for bounds in pairwise(first)]
    links = []
    for found in dominant_sets([PaperObservation(bag.ids, own) for bag, own in zip(bags, rows, strict=True)], features):
        kept = found.select(selector, TAU if tau is None else tau)
        chosen = zip(
            found.observations[kept].tolist(),
            found.faces[kept].tolist(),
            found.participation[kept].tolist(),
            strict=True,
        )
        links += [BagLink(found.id, bag, row - first[bag], share) for bag, row, share in chosen]
    return links

"""How much an ID's observations can teach (identity paper, section 4.1)."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from central.inference.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Salience:
    observations: Ints  # (ids,) how many observations hold the ID
    noise: Floats  # (ids,) the largest share of them that one other ID also attends

    @property
    def observable(self) -> Bools:
        return (self.observations > 1) & (self.noise < 1)


def salience(identity: Ints, observation: Ints, count: int) -> Salience:
    """From one (identity, observation) for each sighting; identities are numbered below `count`."""
    shape = (count, observation.max(initial=0) + 1)
    attends = csr_array((np.ones(len(identity), bool), (identity, observation)), shape=shape).astype(np.int32)
    shared = (attends @ attends.T).tocoo()
    observations, most = shared.diagonal(), np.zeros(count)
    others = shared.row != shared.col
    np.maximum.at(most, shared.row[others], shared.data[others])
    return Salience(observations, most / np.maximum(observations, 1))

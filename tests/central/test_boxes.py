from dataclasses import replace

from central.config.policy import Hop, Zone
from central.operations.boxes import unheard_names
from tests.central.world import POLICY, World


def test_a_mistyped_zone_or_camera_is_reported_once_cameras_have_spoken(db):
    zones, hops = (Zone(name="north"), Zone(name="nroth")), (Hop(between=("camera", "gate"), min_travel_s=5),)
    policy = replace(POLICY, zones=zones, hops=hops)
    assert unheard_names(db, policy) == []
    World().store(db)
    zone, hop = unheard_names(db, policy)
    assert "[[zone]]" in zone and "'nroth'" in zone
    assert "[[hop]]" in hop and "'gate'" in hop

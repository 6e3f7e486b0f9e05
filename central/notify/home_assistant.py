"""Home Assistant's MQTT discovery. The entities read the status and alert topics that exist anyway."""

import re
from collections.abc import Mapping

import msgspec

from central.alert_kinds import AlertKind
from protocol.topics import CENTRAL, topic

EVENT_TYPES = (*AlertKind, "withdrawn")
CONNECTED = {
    "device_class": "connectivity",
    "value_template": "{{ 'ON' if value_json.state == 'online' else 'OFF' }}",
}


def discovery(sender: str) -> list[tuple[str, bytes]]:
    """The topics and payloads, to be retained, that describe central or one box."""
    status = {"state_topic": topic(sender, "status"), "entity_category": "diagnostic"}
    faults = "value_json.warnings"
    if sender != CENTRAL:
        faults = "value_json.sources | selectattr('state', 'eq', 'failing') | list"
    problem = {"device_class": "problem", "value_template": f"{{{{ 'ON' if {faults} else 'OFF' }}}}"}
    messages = [
        _entity(sender, "binary_sensor", "connected", status | CONNECTED),
        _entity(sender, "binary_sensor", "problem", status | problem),
    ]
    if sender == CENTRAL:
        alerts = {"state_topic": topic(CENTRAL, "alert"), "event_types": EVENT_TYPES}
        messages.append(_entity(sender, "event", "alert", alerts))
    return messages


def _entity(sender: str, component: str, name: str, options: Mapping[str, object]) -> tuple[str, bytes]:
    # An object ID may not hold a dot, and two boxes' names must not become one.
    device = re.sub(r"[._]", lambda mark: "__" if mark[0] == "_" else "_d", sender)
    config = {
        "name": name.capitalize(),
        "unique_id": f"doorsight_{device}_{name}",
        "device": {"identifiers": [f"doorsight_{device}"], "name": f"Doorsight {sender}"},
        "qos": 1,
    }
    return f"homeassistant/{component}/doorsight/{device}_{name}/config", msgspec.json.encode({**config, **options})

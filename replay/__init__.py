"""Record, describe and play back MQTT traffic."""

"""What boxes and central say to each other: messages, topics and the MQTT connection."""

"""Tell other systems of alerts, their withdrawal and new links. No message holds a face."""

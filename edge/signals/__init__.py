"""From badge logs, readers and RADIUS accounting to signals."""

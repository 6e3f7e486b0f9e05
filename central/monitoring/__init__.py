"""The health of boxes, sources, clocks and certificates, and the metrics that report it."""

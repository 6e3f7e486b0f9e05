"""Face numerics with no daemon I/O: detectors, alignment, correlation filters, LSED and the embedder."""

import os

# ONNX Runtime otherwise keeps a device ID and reports to its maker. It reads this once, when first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

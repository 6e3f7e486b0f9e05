"""Face numerics with no daemon I/O: detectors, alignment, correlation filters, LSED and the embedder."""

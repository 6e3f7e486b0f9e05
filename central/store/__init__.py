"""Central's SQLite database."""

"""Central's tables of site.toml."""

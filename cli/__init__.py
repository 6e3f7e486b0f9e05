"""The doorsight command."""

"""Rescue the rows of a damaged SQLite file, for central's store and a box's outbox."""

"""Events that access systems post to central."""

"""The work of the one-off commands, apart from their options so that start-up is short."""

"""Central as a daemon: its loop, its end of the broker, and its maintenance."""

"""The store, what is concluded from it, and the daemon and console that serve it."""

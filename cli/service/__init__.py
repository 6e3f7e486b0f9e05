"""Start the daemons under systemd."""

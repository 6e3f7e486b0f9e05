"""Set a site up: the private certificate authority, the broker's rules, and each machine's files."""

"""A staged site with known truth, and the daemons that learn it."""

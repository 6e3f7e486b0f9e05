"""The files that `doorsight run` and `doorsight export` write."""

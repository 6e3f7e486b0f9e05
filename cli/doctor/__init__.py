"""The checks of `doorsight doctor`."""

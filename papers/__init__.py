"""The two papers that Doorsight builds on, as published, to measure it against."""

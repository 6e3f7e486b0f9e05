"""Offline runs, recordings of traffic, the demo site and evaluation."""

"""Measure results against known truth."""

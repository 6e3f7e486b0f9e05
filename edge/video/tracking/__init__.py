"""Detect people in a camera's pictures, follow each one, and build one Track for each."""

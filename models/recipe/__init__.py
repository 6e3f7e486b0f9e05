"""Trains the shipped weights: `python -m models.recipe PHOTOS YUNET`."""

"""What access systems write: their columns, wording, card numbers and doors, read as signals."""

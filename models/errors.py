"""The one error that this package raises for a user to mend."""


class ModelError(Exception):
    """Models are missing, damaged or wrongly described. The message names the file and the fix."""

"""The error that every layer above raises for a user to mend."""


class InputError(Exception):
    """A file, setting or argument cannot be used. The message names the file, the place and the fix."""

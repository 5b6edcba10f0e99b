"""The one exception that users are meant to see."""


class GecforgeError(Exception):
    """A fault in the input, the options or the environment. The message names the file and the cause."""

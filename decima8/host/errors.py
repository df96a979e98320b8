"""The root of the errors that this package raises on purpose."""


class Decima8Error(Exception):
    """A refusal or a failed run. The message names the cause and is fit to show to a user."""


class InputError(Decima8Error, ValueError):
    """An argument or a file that has no meaning."""


class ToolError(Decima8Error):
    """An external tool is missing, or it failed."""

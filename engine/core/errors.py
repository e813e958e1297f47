"""The two ways in which work ends early on purpose."""


class InputError(Exception):
    """The input cannot be used. The message names the cause, in words meant for the user."""


class Cancelled(Exception):
    """Raised out of a progress callback to stop the work that called it."""

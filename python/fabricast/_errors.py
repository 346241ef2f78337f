"""The exception and warning classes, which correspond to the program's exit statuses and warnings."""


class FabricastError(Exception):
    """Base class of all errors. An instance of this class itself is an internal error."""


class InputError(FabricastError, ValueError):
    """Invalid input. The message gives the location, the cause and the fix."""


class StallError(FabricastError, RuntimeError):
    """The simulated job cannot finish. The message lists the blocked operations."""


class FabricastWarning(UserWarning):
    """A warning from a command, which does not end the run."""

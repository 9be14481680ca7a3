"""The exceptions that twigcut raises. Each message is one line: the cause, then the fix."""


class TwigcutError(Exception):
    """Base of every error that twigcut raises on purpose."""


class InputError(TwigcutError, ValueError):
    """An argument that cannot be used as it is."""


class NotSubmodularError(InputError):
    """An energy that no cut can minimise, such as one that rewards a boundary."""


class FileError(TwigcutError):
    """A file that cannot be read, understood or written."""

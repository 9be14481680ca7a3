"""The exceptions that twigcut raises. Each message is one line: the cause, then the fix."""

from collections.abc import Iterator
from contextlib import contextmanager


class TwigcutError(Exception):
    """Base of every error that twigcut raises on purpose."""


class InputError(TwigcutError, ValueError):
    """An argument that cannot be used as it is."""


class NotSubmodularError(InputError):
    """An energy that no cut can minimise, such as one that rewards a boundary."""


class FileError(TwigcutError):
    """A file that cannot be read, understood or written."""


class WriteError(FileError):
    """A file that cannot be written now, as on a full disk."""


@contextmanager
def naming(name: object) -> Iterator[None]:
    """Say which of many inputs an `InputError` is about."""
    try:
        yield
    except InputError as error:
        if not name:
            raise
        raise type(error)(f"{name}: {error}") from None


def missing_extra(feature: str, extra: str) -> TwigcutError:
    return TwigcutError(
        f'{feature} needs the extra "{extra}"; in twigcut\'s clone, run: pip install ".[{extra}]"'
    )

"""Read text files that people saved."""

from pathlib import Path

from ..errors import FileError


def read_text(path: Path) -> str:
    """Read UTF-8, or what Windows saves as "Unicode" or "ANSI"."""
    from charset_normalizer import from_bytes  # slow to import

    try:
        matches = from_bytes(
            path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
        )
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    if not matches:
        raise FileError(f"{path} is no text; save it as UTF-8")
    return str(min(matches, key=lambda match: match.encoding == "cp1252"))

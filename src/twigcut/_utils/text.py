"""Read text files that people saved."""

from pathlib import Path

from ..errors import FileError
from .files import reading


def read_text(path: Path) -> str:
    """Read UTF-8, or what Windows saves as "Unicode" or "ANSI"."""
    from charset_normalizer import from_bytes  # slow to import

    with reading(path):
        matches = from_bytes(
            path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
        )
    if not matches:
        raise FileError(f"{path} is no text; save it as UTF-8")
    return str(min(matches, key=lambda match: match.encoding == "cp1252"))

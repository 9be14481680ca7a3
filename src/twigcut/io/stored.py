"""JSON files of users' work. One that cannot be read is an error, and so never written over."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

from .._utils.files import write_atomically
from ..errors import FileError


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


Kind = TypeVar("Kind", bound=Stored)


def read_stored(path: Path, kind: type[Kind]) -> Kind | None:
    """None if there is no such file. `kind` has a field `version`."""
    try:
        fields = json.loads(path.read_bytes())
        version = fields.get("version") if isinstance(fields, dict) else None
        if isinstance(version, int) and version > kind.model_fields["version"].default:
            raise FileError(f"{path} has a newer format; upgrade twigcut to read it")
        return kind.model_validate(fields)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    except ValueError:
        raise FileError(f"{path} is damaged; restore it, or remove it to start again") from None


def write_stored(path: Path, value: Stored) -> None:
    write_atomically(path, value.model_dump_json().encode())

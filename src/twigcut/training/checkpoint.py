"""A file of the answers that the examples gave.

Training is deterministic, so a run that was killed asks the same questions again. It finds them
here until it has caught up, and ends with the very model that it would have made in one go.
"""

import hashlib
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import numpy as np

from .._utils.arrays import Floats
from ..errors import FileError

FORMAT_VERSION = 1  # in the table's name: answers of another version are simply not found
_TABLE = f"answers_v{FORMAT_VERSION}"


class Checkpoint:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path)
        self._run(f"CREATE TABLE IF NOT EXISTS {_TABLE} (question BLOB PRIMARY KEY, answer BLOB)")

    def recall(self, question: bytes, ask: Callable[[], Floats]) -> Floats:
        """The flat answer to `question`, from the file or else from `ask`."""
        key = hashlib.sha256(question).digest()
        if rows := self._run(f"SELECT answer FROM {_TABLE} WHERE question = ?", key):
            return np.frombuffer(rows[0][0], "<f8")
        answer = ask().astype("<f8").ravel()
        self._run(f"INSERT OR REPLACE INTO {_TABLE} VALUES (?, ?)", key, answer.tobytes())
        return answer

    def _run(self, statement: str, *values: bytes) -> list[tuple[bytes]]:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                return database.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            raise FileError(
                f"cannot keep a checkpoint in {self._path}: {error}; remove it or move the output"
            ) from None

"""The masks that a data set came with, read by its one convention."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from .._utils.arrays import Ints
from ..errors import FileError
from ..io.classes import read_classes
from ..io.convention import Convention
from ..io.dataset import Entry, settle_masks

#: So many masks are read before the editor opens.
SAMPLE = 100


class GivenMasks:
    """Settles the convention on a sample, and on all masks only once that could matter."""

    def __init__(self, root: Path, entries: Sequence[Entry], said: Convention) -> None:
        self._root, self._said = root, said
        self._entries = [entry for entry in entries if entry.mask]
        sample = self._entries[:: len(self._entries) // SAMPLE + 1]
        #: The latest that was settled.
        self.convention = self._settle(sample)
        self._is_whole = len(sample) == len(self._entries)

    def read(self, entry: Entry) -> Ints | None:
        """Read the labels of an image's mask, if it has one."""
        if entry.mask is None:
            return None
        if not self._is_whole:
            if self._is_conclusive():
                with suppress(FileError):  # it has a mark that the sample lacks
                    labels = _read(entry, self.convention)
                    # A lone label 1 is one object only if no mask at all is a plain one.
                    if labels.max() != 1 or not self.convention.has_instances:
                        return labels
            self.convention, self._is_whole = self._settle(self._entries), True
        return _read(entry, self.convention)

    def _is_conclusive(self) -> bool:
        """Whether no other mask could change what the sample's marks mean."""
        found = self.convention
        if found.is_plain and found.has_plain:
            return self._said.ignore is None
        listed = {each.mask_colour for each in read_classes(self._root).classes} - {None}
        labels = found.labels or {}
        is_fixed = all(
            label <= 0 or label == mark.number or (mark.colour and mark.hex in listed)
            for mark, label in labels.items()
        )
        return is_fixed and (found.has_classes or found.has_instances)

    def _settle(self, entries: Sequence[Entry]) -> Convention:
        settled = settle_masks(self._root, entries, self._said)
        return settled[0].convention if settled else self._said


def _read(entry: Entry, convention: Convention) -> Ints:
    return np.asarray(replace(entry, classes={}, convention=convention).read().truth)

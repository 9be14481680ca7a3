"""What the masks of a data set hold, in brief, and which of their marks are the same."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .._utils.limits import MAX_VALUES
from .._utils.parallel import attempted, executor
from .._utils.tiling import split_into_strips
from ..errors import InputError
from .marks import BLACK, CLEAR, NO_DATA, WHITE, Mark, Painting, identify_marks, read_painting
from .runs import count_contacts


@dataclass(frozen=True, eq=False)
class Summary(Painting):
    """A mask with only the pixels of its border, so that many fit in memory."""

    #: Whether it has the values of a trimap, but its grey lies apart from its white.
    has_lone_grey: bool = False
    #: Whether its few values rise from 0 in steps of 1, as in a soft mask that shows nothing.
    may_be_blank: bool = False


def read_summaries(paths: Iterable[Path]) -> list[Summary]:
    """Leave out the files that cannot be read."""

    def read(path: Path) -> Summary:
        return summarise(read_painting(path, max_pixels=MAX_VALUES))

    with executor() as pool:
        found = pool.map(attempted, list(dict.fromkeys(paths)), read)
        return [each for each in found if isinstance(each, Summary)]


def summarise(painting: Painting) -> Summary:
    index, numbers = painting.index, [mark.number for mark in painting.marks]
    border = [index.take(end, axis) for axis in range(index.ndim) for end in (0, -1)]
    summary = replace(Summary(**vars(painting)), index=np.concatenate(border, axis=None))
    if len(numbers) == 3 and numbers[1] in (127, 128):
        contacts = count_contacts(index)[1]
        return replace(summary, has_lone_grey=min(contacts[0], contacts[2]) <= contacts.sum() / 20)
    if 2 < len(numbers) < 128 and numbers == [*range(len(numbers))]:
        steps = (np.diff(index[rows].view(np.int8)) for rows in split_into_strips(index.shape))
        return replace(summary, may_be_blank=all((abs(each) <= 1).all() for each in steps))
    return summary


def find_misfits(files: Sequence[Summary]) -> dict[Path, str]:
    """Say what is wrong with soft masks among label images, or the reverse: whichever are fewer."""
    soft = [each for each in files if each.is_soft]
    if all(each.is_faint for each in soft):
        cause = "is soft, and nowhere half as bright as white; save it with its object at 255"
        return {each.path: cause for each in soft}
    # Beside a network's output, 0 and 1 may be a blank one. Beside JPEGs they are a plain mask.
    are_lossy = all(each.is_lossy for each in soft)
    labelled = [each for each in files if not (each.may_be_blank or _is_binary(each, are_lossy))]
    if len(labelled) > len(soft):
        cause = f"is a soft mask, unlike {labelled[0].path}; save it with the same values, as PNG"
        return {each.path: cause for each in soft}
    cause = f"holds labels or too few values to tell, and {soft[0].path} is a soft mask; "
    return {each.path: cause + "save it with 0 and 255, or keep them apart" for each in labelled}


def _is_binary(painting: Painting, with_one: bool) -> bool:
    numbers = [mark.number or 0 for mark in painting.marks if mark != NO_DATA]
    return len(numbers) <= 2 and max(numbers, default=0) not in range(1 + with_one, 128)


def unite_marks(files: Sequence[Summary]) -> dict[Mark, Mark]:
    """Say which marks are one: those of one number, or where some file has none, of one colour."""
    marks = {mark: each.path for each in files for mark in each.marks}
    fixed = {mark: mark for mark in (CLEAR, NO_DATA) if marks.pop(mark, None)}
    if any(each.is_soft for each in files):
        dark, light = Mark(0, BLACK), Mark(255, WHITE)
        faint = {mark for each in files if each.may_be_blank for mark in each.marks}
        same = {m: dark if m in faint or m.colour == BLACK else light for m in marks}
        return same | {mark: dark if mark == CLEAR else mark for mark in fixed}
    if all(mark.number is not None for mark in marks) and not _are_renumbered(files):
        first = {m.number: m for m in sorted(marks, key=lambda m: (m.number, m.colour or ()))}
        return {mark: first[mark.number] for mark in marks} | fixed
    if plain := [path for mark, path in marks.items() if mark.colour is None]:
        raise InputError(f"{plain[0]} holds numbers, and other masks colours; save them all alike")
    alike = identify_marks([replace(m, number=None) for m in each.marks] for each in files)
    ordered = sorted(marks, key=lambda mark: mark.colour or ())
    return {m: replace(alike[replace(m, number=None)], is_estimate=False) for m in ordered} | fixed


def _are_renumbered(files: Sequence[Painting]) -> bool:
    """Whether a number has several colours, as a program that saves space leaves its palettes."""
    palettes = [each.marks for each in files if not each.is_numbered]
    tinted = {m for each in palettes for m in each if m.number and len({*(m.colour or ())}) > 1}
    are_distinct = all(len({m.colour for m in each}) == len(each) for each in palettes)
    return are_distinct and len({m.number for m in tinted}) < len(tinted)

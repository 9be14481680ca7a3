"""SWC, the format of traced neurons. Its points are x, y and z."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..._utils.arrays import Floats, Ints
from ..._utils.text import read_text
from ...errors import FileError
from ...skeleton.roots import Forest, Root
from ..scale import Scale

_SOMA, _DENDRITE = 1, 3


def read_swc(path: Path) -> tuple[Forest, Scale | None]:
    """Read the neurites, with the size of one step of their points if the file states it.

    At a fork a neurite goes on towards its farthest tip. A soma's sample is a root of one point.
    """
    text = read_text(path)
    table = _read_table(path, text)
    index = {number: k for k, number in enumerate(table[:, 0].tolist())}
    if len(index) < len(table):
        numbers, counts = np.unique(table[:, 0], return_counts=True)
        raise FileError(f"{path} has the sample {numbers[counts.argmax()]:g} twice; renumber it")
    if lost := [p for p in table[:, 6].tolist() if p > 0 and p not in index]:
        raise FileError(f"{path} names the parent {lost[0]:g} and lacks it; export it again")
    parents = np.array([index.get(p, -1) if p >= 0 else -1 for p in table[:, 6].tolist()], int)
    children: list[list[int]] = [[] for _ in range(len(table) + 1)]
    for k, parent in enumerate(parents):
        children[parent].append(k)
    order = list(children[-1])
    for k in order:
        order += children[k]
    if len(order) < len(table):
        raise FileError(f"{path} has samples that are their own ancestors; give each tree a root")
    return Forest(tuple(_split(table, parents, order))), _read_scale(text)


def _read_table(path: Path, text: str) -> Floats:
    rows: list[list[float]] = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0].strip()
        # Between blanks or semicolons, a comma is a decimal one.
        cells = re.split(r"[\s;]+", re.sub(r",\s", " ", line))
        cells = [each.replace(",", ".") for each in cells] if len(cells) > 1 else line.split(",")
        if not any(cells) or (not rows and cells[0].lower() in ("id", "index", "n")):
            continue
        try:
            row = [float(cell) for cell in cells[:7]]
        except ValueError:
            row = []
        if len(row) < 7 or not np.isfinite(row).all():
            raise FileError(
                f"line {number} of {path} is not seven numbers (index, type, x, y, z, radius and "
                "parent); mend it, or start it with #"
            )
        rows.append(row)
    if not text.strip():
        raise FileError(f"{path} is empty; export it again")
    return np.reshape(rows, (-1, 7))


def _split(table: Floats, parents: Ints, order: list[int]) -> Iterator[Root]:
    points, is_soma = table[:, 2:5], table[:, 1] == _SOMA
    widths = np.where(table[:, 5] > 0, 2 * table[:, 5], np.nan)
    steps = np.linalg.norm(points - points[parents], axis=1)
    reach, heir = np.zeros(len(table)), np.full(len(table), -1)
    for k in reversed(order):
        parent = parents[k]
        if parent >= 0 and not is_soma[[k, parent]].any() and reach[k] + steps[k] >= reach[parent]:
            reach[parent], heir[parent] = reach[k] + steps[k], k
    owner, trees, n_roots = np.full(len(table), -1), np.cumsum(parents < 0) - 1, 0
    for first in order:
        if owner[first] >= 0:
            continue
        chain, parent = [first], parents[first]
        while heir[chain[-1]] >= 0:
            chain.append(heir[chain[-1]])
        owner[chain], n_roots = n_roots, n_roots + 1
        trees[chain] = tree = int(trees[first if parent < 0 else parent])
        if parent < 0 or is_soma[first]:
            yield Root(points[chain], widths[chain], -1, tree)
        else:  # from the parent's centre, but not as wide as that
            above = -1 if is_soma[parent] else int(owner[parent])
            yield Root(points[[parent, *chain]], widths[[first, *chain]], above, tree)


def _read_scale(text: str) -> Scale | None:
    found = re.search(r"(?m)^# unit: (.+?)\s*$", text)
    return Scale.of_unit(found[1]) if found else None


def format_swc(forest: Forest, unit: str) -> str:
    """Write roots whose points are x, y and perhaps z. The first tree starts at the soma.

    SWC has no gaps, so a side root is linked to the nearest point of its parent's centre line.
    """
    rows: list[str] = []

    def add(kind: int, point: Floats, width: float, parent: int) -> int:
        x, y, z = (*point.tolist(), 0)[:3]
        rows.append(f"{len(rows) + 1} {kind} {x:.7g} {y:.7g} {z:.7g} {width / 2:.4g} {parent}")
        return len(rows)

    forks: list[list[float]] = [[] for _ in forest.roots]
    for root, insertion in zip(forest.roots, forest.insertions, strict=True):
        if root.parent >= 0:
            forks[root.parent].append(insertion)
    origins: dict[int, int] = {}
    samples: list[tuple[Floats, int]] = []  # for each root, their distances and the first's index
    for root, insertion, own in zip(forest.roots, forest.insertions, forks, strict=True):
        along = np.union1d(root.distances, own)
        along = along[np.diff(along, prepend=-np.inf) > 1e-5 * root.length]
        points, widths = root.locate(along), np.interp(along, root.distances, root.widths)
        if root.parent >= 0:
            distances, first = samples[root.parent]
            parent = first + int(np.abs(distances - insertion).argmin())
        elif not rows:
            parent = origins[root.tree] = add(_SOMA, points[0], widths[0], -1)
        else:
            parent = origins.get(root.tree, -1)
        samples.append((along, len(rows) + 1))
        origins.setdefault(root.tree, len(rows) + 1)
        for point, width in zip(points, widths, strict=True):
            parent = add(_DENDRITE, point, width, parent)
    header = ["Traced by twigcut", f"unit: {unit}", "index type x y z radius parent"]
    return "\n".join([*(f"# {line}" for line in header), *rows, ""])

"""What SAM and DINOv2 make of the hints."""

import numpy as np
from scipy.special import expit

from ..._utils.arrays import Floats, Ints, Mask
from ..._utils.jit import cached_property
from ..._utils.outline import bounds
from ..._utils.resample import resize, resize_any
from . import backbones

GRID = 256, 256  # of SAM's masks
FEW_POINTS, MANY_POINTS = 4, 12
MAX_CANDIDATES = 2000


class Proposals:
    """Planes over the whole image."""

    def __init__(
        self,
        embedding: backbones.Embedding,
        marks: tuple[Mask, Mask],
        seeds: tuple[Mask, Mask],
        box: Mask | None,
    ) -> None:
        self._embedding, self._marks, self._seeds, self._box = embedding, marks, seeds, box

    @cached_property
    def _masks(self) -> tuple[Floats, Floats]:
        """Six masks as logits, and a score for each that counts the seeds it contradicts.

        SAM does best with a few points on the object alone, but then no stroke can correct it.
        So it is asked once that way, and once with points on both sides.
        """
        inside, outside, box = self._marks[0], self._seeds[1], None
        shape = inside.shape
        if self._box is not None:
            rows, columns = bounds(self._box, 0)
            box = np.divide([[rows.start, columns.start], [rows.stop, columns.stop]], shape)
            inside, outside = self._seeds[0], outside & self._box
        here, there = ((_sample_farthest(side) + 0.5) / shape for side in (inside, outside))
        answers = [
            backbones.propose(
                self._embedding, np.vstack(sides), np.repeat([1, 0], list(map(len, sides))), box
            )
            for sides in ((here[:FEW_POINTS], there[:0]), (here, there))
        ]
        logits, expected = map(np.concatenate, zip(*answers, strict=True))
        marks = [resize_any(side, GRID) for side in self._marks]
        wrong = (logits[:, marks[0]] < 0).mean(axis=1) + (logits[:, marks[1]] > 0).mean(axis=1)
        return logits, expected - 3 * wrong

    @cached_property
    def blend(self) -> Floats:
        """The masks' logits, weighted by their scores."""
        logits, scores = self._masks
        shares = np.exp(10 * (scores - scores.max()))
        return np.einsum("k,kij->ij", shares / shares.sum(), np.clip(logits, -8, 8))

    @cached_property
    def sam(self) -> Floats:
        """The blend, the best mask of each prompting, their union, their mean, and its score."""
        logits, scores = self._masks
        best = [logits[start + scores[start : start + 3].argmax()] for start in (0, 3)]
        probabilities = expit([self.blend, *best, logits.max(axis=0)])
        quality = np.full(GRID, max(scores.max(), 0), np.float32)
        return 4 * np.stack([*probabilities, expit(logits).mean(axis=0), quality]) - 2

    @cached_property
    def dino(self) -> Floats:
        """How like each side's marks a patch is, and classifiers of the marks and of SAM's mask."""
        grid = self._embedding.dino.shape[:2]
        patches = self._embedding.dino.reshape(-1, self._embedding.dino.shape[2]).astype(float)
        patches /= np.linalg.norm(patches, axis=1, keepdims=True)
        marks = [resize_any(side, grid).ravel() for side in self._marks]
        here, there = ((patches @ patches[side].T).max(axis=1, initial=0) for side in marks)
        probability = resize(expit(self.blend), grid).ravel()
        fits = [_ridge(patches, *marks), _ridge(patches, probability > 0.5, probability < 0.5)]
        planes = [4 * (here - there), 4 * here - 2, 4 * there - 2, *np.multiply(fits, 2)]
        # Rounding hides that BLAS sums in an order that depends on its threads.
        return np.round(planes, 3).astype(np.float32).reshape(-1, *grid)


def _ridge(patches: Floats, inside: Mask, outside: Mask) -> Floats:
    """Least squares towards 1 and −1, with both sides weighing alike."""
    here, there = (side / max(side.sum(), 1) for side in (inside, outside))
    rows = np.flatnonzero(inside | outside)
    weighted = patches[rows].T * (here + there)[rows]
    gram = weighted @ patches[rows] + 0.01 * np.eye(patches.shape[1])
    return patches @ np.linalg.solve(gram, patches.T @ (here - there))


def _sample_farthest(mask: Mask) -> Ints:
    """Up to `MANY_POINTS` pixels: the most central one, then each time the farthest."""
    indices = np.flatnonzero(mask)
    points = np.column_stack(
        np.unravel_index(indices[:: len(indices) // MAX_CANDIDATES + 1], mask.shape)
    )
    if not len(points):
        return points
    chosen = [np.square(points - points.mean(axis=0)).sum(axis=1).argmin()]
    squares = np.square(points - points[chosen[0]]).sum(axis=1)
    # Points closer than a patch of SAM's would say the same twice.
    while len(chosen) < MANY_POINTS and squares.max() > mask.size / 64**2:
        chosen.append(squares.argmax())
        squares = np.minimum(squares, np.square(points - points[chosen[-1]]).sum(axis=1))
    return points[chosen]

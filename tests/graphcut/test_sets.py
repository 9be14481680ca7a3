import numpy as np
import pytest

from twigcut.graphcut import sets


def as_masks(pixel_sets, shape):
    masks = np.zeros((pixel_sets.n_sets, np.prod(shape)), bool)
    everything = np.ones(pixel_sets.n_sets, bool), np.ones(shape, bool)
    masks[tuple(pixel_sets.members(*everything).T)] = True
    return masks.reshape(-1, *shape)


@pytest.mark.parametrize(("shape", "spacing"), [((9, 12), (1, 1)), ((6, 7, 8), (2.5, 1, 1))])
def test_balls_hold_the_pixels_strictly_within_their_radius(shape, spacing):
    rng = np.random.default_rng(0)
    centres = rng.integers(0, shape, (40, len(shape)))
    radii = rng.choice([0, 0.5, 1, 2, 2.5, 5, 30], 40)
    pixels = np.moveaxis(np.indices(shape), 0, -1)
    expected = [
        np.square((pixels - centre) * spacing).sum(axis=-1) < radius**2
        for centre, radius in zip(centres, radii, strict=True)
    ]
    assert (as_masks(sets.balls(shape, centres, radii, np.array(spacing)), shape) == expected).all()


@pytest.mark.parametrize("shape", [(5, 7), (1, 4), (4, 1), (3, 2)])
@pytest.mark.parametrize("direction", [(0, 1), (1, 0), (1, 1), (1, -1), (-1, 2), (0, -1)])
def test_lines_partition_the_grid_along_their_direction(shape, direction):
    masks = as_masks(sets.lines(shape, direction), shape)
    rows, columns = np.indices(shape)
    across = rows * direction[1] - columns * direction[0]
    expected = {(across == value).tobytes() for value in np.unique(across)}
    assert {mask.tobytes() for mask in masks} == expected
    assert len(masks) == len(expected)


def test_counting_and_spreading_agree_with_plain_masks():
    rng = np.random.default_rng(1)
    given = [*(rng.random((6, 5, 7)) < 0.4), np.zeros((5, 7), bool)]
    own = sets.from_pixels(given, (5, 7))
    assert (as_masks(own, (5, 7)) == given).all()
    for pixel_sets in (own, sets.lines((5, 7), (1, -1))):
        masks = as_masks(pixel_sets, (5, 7))
        where, values, total = (
            rng.random((5, 7)) < 0.6,
            rng.normal(size=len(masks)),
            np.ones((5, 7)),
        )
        assert (pixel_sets.tally(where) == (masks & where).sum(axis=(1, 2))).all()
        pixel_sets.spread(values, where, total)
        assert total == pytest.approx(1 + np.tensordot(values, masks & where, 1))

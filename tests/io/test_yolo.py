from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage.measure import label

import twigcut
from twigcut.io.annotations import yolo


def polygons_of(text, shape):
    """In pixels, with the rounding of float32."""
    rows = [np.array(row.split()[1:], np.float32).reshape(-1, 2) for row in text.splitlines()]
    assert all(len(row) >= 3 and row.min() >= 0 and row.max() <= 1 for row in rows)
    return [row * np.float32(shape[::-1]) for row in rows]


def polygons_for(objects):
    rows = yolo.format_labels(objects, dict.fromkeys(range(1, objects.max() + 1), 1))
    return polygons_of(rows.decode(), objects.shape)


def filled(polygon, shape):
    return cv2.fillPoly(np.zeros(shape, np.uint8), [polygon.astype(np.int32)], 1) > 0


def with_midpoints(polygon):
    return np.stack([polygon, (polygon + np.roll(polygon, -1, 0)) / 2], 1).reshape(-1, 2)


@pytest.mark.parametrize("blur", [0, 0.7, 1.5, 3])
@pytest.mark.parametrize("level", [0, -0.1, -0.8])
def test_opencv_fills_the_very_pixels_of_objects_with_holes(blur, level):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(47, 61)), blur)
    objects = label(noise > level * noise.std())
    polygons = polygons_for(objects)
    assert len(polygons) == objects.max()
    for number, polygon in enumerate(polygons, 1):
        for each in (polygon, with_midpoints(polygon)):  # a trainer resamples the outline
            assert (filled(each, objects.shape) == (objects == number)).all()


def test_pixels_and_lines_keep_their_place_and_have_boxes_of_their_own():
    objects = np.zeros((12, 20011), int)
    objects[0, 0], objects[-1, -1], objects[3, 5:19990], objects[4:11, 20003] = 1, 2, 3, 4
    objects[6:8, 17001:17003] = [[5, 6], [6, 5]]
    polygons = polygons_for(objects)
    assert (sum(k * filled(p, objects.shape) for k, p in enumerate(polygons, 1)) == objects).all()
    assert min(np.ptp(each, axis=0).min() for each in polygons) > 0.5
    assert len({(*each.min(axis=0), *each.max(axis=0)) for each in polygons}) == 6


def test_parts_have_a_row_each_or_are_joined_by_the_shortest_lines(run):
    mask = np.zeros((20, 60), int)
    mask[2:18, 2:20] = mask[8:11, 23:40] = mask[9, 42] = 1
    mask[9, 28] = 0
    mask[0, 59] = 2
    twigcut.write_mask("a.png", mask)
    errors = run("export", "a.png", "--format", "yolo", "-o", "out")[2]
    assert "4 rows for 2 objects" in errors
    rows = polygons_of(Path("out/labels/a.txt").read_text(), mask.shape)
    assert (np.tensordot([1, 1, 1, 2], [filled(row, mask.shape) for row in rows], 1) == mask).all()
    run("export", "a.png", "--format", "yolo", "--join-parts", "-o", "joined")
    found = filled(polygons_of(Path("joined/labels/a.txt").read_text(), mask.shape)[0], mask.shape)
    assert found[mask == 1].all()
    assert np.count_nonzero(found[mask == 0]) == 3 + 2

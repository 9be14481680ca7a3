"""From Python, in a warm process. The memory is what a call adds."""

import warnings
from functools import partial

import cv2
import gco
import numpy as np
from scipy import ndimage
from skimage import morphology, segmentation

import twigcut
from experiments import peers
from twigcut import losses
from twigcut.data.prepared_image import PreparedImage

from .. import problems
from ..peers import cldice, pymaxflow_mask
from ..timing import timed, warm_cost
from .inputs import LARGE, MEDIUM, SMALL, TINY, Row, ball, cup, dabs, name_of, noise


def raced(feature, given, ours, baseline, theirs, interface="Python"):
    return Row(feature, interface, given, *warm_cost(ours), baseline, timed(theirs)[0])


def walker(image, seeds, **options):
    with warnings.catch_warnings(action="ignore"):
        return segmentation.random_walker(image, seeds, **options)


def segmenting():
    image, seeds = cup(SMALL)
    mask = twigcut.segment(image, seeds).mask
    trimap = np.where(ndimage.morphological_gradient(mask.view(np.uint8), 21), 0, mask + 1)
    cases = {name_of(shape): cup(shape) for shape in (TINY, SMALL, MEDIUM)} | {
        "noise, 300×200": (noise((200, 300)), seeds[::2, ::2]),
        "flat colour": (np.full_like(image, 90), seeds),
        "90% seeded": (image, trimap),
    }
    for title, (pixels, marks) in cases.items():
        theirs = partial(peers.grabcut(pixels), marks)
        yield raced("segment", title, partial(twigcut.segment, pixels, marks), "grabCut", theirs)
    plain = "`segment`, 600×400", partial(twigcut.segment, image, seeds)
    large = raced("segment", name_of(LARGE), partial(twigcut.segment, *cup(LARGE)), *plain)
    yield large._replace(
        baseline="600×400, per pixel",
        baseline_seconds=large.baseline_seconds * np.prod(LARGE) / seeds.size,
    )
    click = np.zeros_like(seeds)
    click[135, 300] = 2
    yield raced("segment", "one click", partial(twigcut.segment, image, click), *plain)
    many = dabs(SMALL, 20)
    theirs = partial(walker, image, many, mode="bf", channel_axis=-1)
    yield raced(
        "segment", "20 labels", partial(twigcut.segment, image, many), "random walker", theirs
    )
    volume = ball(64)
    yield raced(
        "segment",
        "64³",
        partial(twigcut.segment, *volume),
        "random walker",
        partial(walker, *volume),
    )
    hints = {
        "prior": mask,
        "box": (70, 10, 490, 395),
        "keep": mask,
        "connected": True,
        "model": "paper",
    }
    for name, value in hints.items():
        feature = "`paper`" if name == "model" else f"`{name}=`"
        yield raced(
            feature, name_of(SMALL), partial(twigcut.segment, image, seeds, **{name: value}), *plain
        )
    for shape in (SMALL, LARGE):
        pixels, marks = cup(shape)
        stroke = partial(twigcut.Canvas(pixels).paint, marks)
        yield raced(
            "a stroke",
            name_of(shape),
            stroke,
            "`segment`",
            partial(twigcut.segment, pixels, marks),
            "`Canvas`",
        )
    for shape in (TINY, SMALL, MEDIUM):
        rect = tuple(int(n * shape[1] / 600) for n in (70, 10, 420, 385))
        arguments = cup(shape)[0], None, rect, None, None, 5, cv2.GC_INIT_WITH_RECT
        ours, theirs = (partial(module.grabCut, *arguments) for module in (twigcut, cv2))
        yield raced("a box", name_of(shape), ours, "grabCut", theirs, "drop-in")


def solving():
    for shape in (TINY, MEDIUM):
        image, seeds = cup(shape)
        problem = problems.from_colours(
            PreparedImage(image).rgb, seeds, PreparedImage(image).offsets
        )
        ours = partial(twigcut.min_cut, *problem[:3])
        yield raced("min_cut", name_of(shape), ours, "PyMaxflow", partial(pymaxflow_mask, problem))
    grey = cup(SMALL)[0].mean(axis=2)
    for n_labels in (3, 20):
        unary = np.abs(grey - np.linspace(0, 255, n_labels)[:, None, None]).astype(np.int32)
        potts, costs = 20 * (1 - np.eye(n_labels, dtype=np.int32)), np.moveaxis(unary, 0, -1).copy()
        ours = partial(twigcut.alpha_expansion, unary, 20, offsets=[(0, 1), (1, 0)])
        theirs = partial(gco.cut_grid_graph_simple, costs, potts, n_iter=-1, connect=4)
        yield raced("alpha_expansion", f"{n_labels} labels", ours, "gco", theirs)


def judging():
    for shape in (SMALL, MEDIUM):
        mask = twigcut.segment(*cup(shape)).mask
        other, given = np.roll(mask, 5, axis=1), name_of(shape)
        usual = "clDice with scikit-image", partial(cldice, mask, other)
        yield raced("`Skeleton()`", given, partial(losses.Skeleton(), mask, other), *usual)
        yield raced("score", given, partial(twigcut.score, mask, other), *usual)
        yield raced(
            "measure",
            given,
            partial(twigcut.measure, mask),
            "`skeletonize`",
            partial(morphology.skeletonize, mask),
        )


def rows():
    for part in (segmenting, solving, judging):
        yield from part()

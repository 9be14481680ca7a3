"""`twigcut.grabCut` against `cv2.grabCut`: the same calls, on the photos of `iseg`."""

import time
from functools import partial

import cv2
import numpy as np

import twigcut
from experiments.tables import table
from recipes import cascades
from recipes.folds import DESIGN_FOLD, FOLDS, photos
from recipes.stages import kept
from twigcut._utils.outline import bounds
from twigcut.interaction.strokes import corrected

MARGIN = 0.1  # of the truth's width and height, on each side
ROUNDS = 5  # as in OpenCV's tutorial
STROKES = 5
TOUCHED_STEP, TIMED_STEP = 4, 10  # every so many photos


def opencv(*arguments):
    cv2.setRNGSeed(0)
    return cv2.grabCut(*arguments)


def rect_of(truth):
    """OpenCV refuses a rectangle with nothing outside it, so that one loses the image's rim."""
    spans = []
    for span, size in zip(bounds(truth != 0, 0), truth.shape, strict=True):
        margin = round(MARGIN * (span.stop - span.start))
        spans.append((max(span.start - margin, 0), min(span.stop + margin, size)))
    (top, bottom), (left, right) = spans
    rim = int((bottom - top, right - left) == truth.shape)
    return left + rim, top + rim, right - left - 2 * rim, bottom - top - 2 * rim


def bgr(example):
    return np.ascontiguousarray(example.image[..., ::-1])


def from_rect(grabcut, example, rounds=ROUNDS):
    rect = rect_of(example.truth)
    return grabcut(bgr(example), None, rect, None, None, rounds, cv2.GC_INIT_WITH_RECT)[0]


def touched_up(grabcut, example, mask):
    """The masks after each of a robot's strokes and one call, as in OpenCV's sample.

    Last comes the mask after one more call with no stroke.
    """
    masks = []
    for number in range(STROKES + 1):
        mask = mask.copy()
        if number < STROKES:
            seeds = corrected(np.uint8([1, 2, 0, 0])[mask], example.truth, mask & 1)
            mask[seeds > 0] = seeds[seeds > 0] - 1
        masks.append(grabcut(bgr(example), mask, None, None, None, 1, cv2.GC_INIT_WITH_MASK)[0])
    return masks


def sessions(grabcut, examples):
    """For each photo the mask from its rectangle, and for some the masks after touch-ups too."""
    for number, example in enumerate(examples):
        first = from_rect(grabcut, example)
        yield [first, *([] if number % TOUCHED_STEP else touched_up(grabcut, example, first))]


@kept
def opencv_sessions(data, fold):
    return list(sessions(opencv, photos(data, "iseg", [fold])))


def wrong_in_rect(truth, mask):
    x, y, width, height = rect_of(truth)
    truth, mask = truth[y : y + height, x : x + width], mask[y : y + height, x : x + width]
    return np.mean((truth != mask & 1)[truth >= 0])


def iou(truth, mask):
    inside, found = truth[truth >= 0] > 0, mask[truth >= 0] & 1 > 0
    return (inside & found).sum() / max((inside | found).sum(), 1)


def error_rows(truths, theirs, ours, folds):
    def row(title, error, chosen):
        means = [
            np.mean([error(truths[k], each[k]) for k in np.flatnonzero(chosen)])
            for each in (theirs, ours)
        ]
        shares = (f"{mean:.1%}" for mean in means)
        return [title, np.count_nonzero(chosen), *shares, f"{1 - means[1] / means[0]:.0%}"]

    def wrong(truth, masks):
        return wrong_in_rect(truth, masks[0])

    def missed_after(strokes):
        return lambda truth, masks: 1 - iou(truth, masks[strokes])

    def drift(_, masks):
        return 1 - iou(masks[-2] & 1, masks[-1])

    every, touched = np.ones(len(truths), bool), [len(masks) > 1 for masks in ours]
    yield row("wrong pixels in the rectangle", wrong, every)
    yield row("the same, without the design fold", wrong, folds != DESIGN_FOLD)
    yield row("1 − IoU", missed_after(0), every)
    yield row("1 − IoU on the photos to touch up", missed_after(0), touched)
    yield row("after one stroke", missed_after(1), touched)
    yield row(f"after {STROKES} strokes", missed_after(STROKES), touched)
    yield row("what one more call changes, as 1 − IoU", drift, touched)


def seconds_of(grabcut, examples, rounds):
    start = time.process_time()
    for example in examples:
        from_rect(grabcut, example, rounds)
    return (time.process_time() - start) / len(examples)


def speed_rows(examples):
    cv2.setNumThreads(1)
    from_rect(twigcut.grabCut, examples[0])  # loads the kernels
    for rounds in (ROUNDS, 1):
        theirs, ours = (seconds_of(each, examples, rounds) for each in (opencv, twigcut.grabCut))
        yield [rounds, f"{1000 * theirs:.0f} ms", f"{1000 * ours:.0f} ms", f"{theirs / ours:.1f}×"]


def run(data):
    truths, theirs, ours, folds = [], [], [], []
    for fold in FOLDS:
        examples, model = photos(data, "iseg", [fold]), cascades.finished(data, "default", fold)
        truths += [each.truth for each in examples]
        theirs += opencv_sessions(data, fold)
        ours += sessions(partial(twigcut.grabCut, model=model), examples)
        folds += [fold] * len(examples)
    rows = error_rows(truths, theirs, ours, np.array(folds))
    yield "grabcut", table(["", "photos", "OpenCV", "twigcut", "less by"], rows)
    rows = speed_rows(list(twigcut.read_dataset(data / "iseg")[::TIMED_STEP]))
    yield "grabcut-speed", table(["`iterCount`", "OpenCV", "twigcut", "speed"], rows)

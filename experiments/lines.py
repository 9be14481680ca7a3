"""Lines: kinds that the model never saw, a few examples, and the choice that `default` makes."""

import numpy as np

import twigcut
from recipes.lines.plan import FOLDS, line_model
from recipes.lines.real import SETS, image_paths, read_pair
from recipes.stages import kept

from . import lines_peers
from .lines_protocol import cases, cl_dice, read_case
from .tables import table

#: With the number of test images: all, unless they are many or large.
TRAINED = {"vessels": 18, "cracks": 50, "drive": 20, "roots": 4, "membranes": 5, "roads": 20}
PEERS = ("sato", "forest", "release")


def mean_cl_dice(some, masks):
    return float(np.mean([cl_dice(*pair) for pair in zip(some, masks, strict=True)]))


def fold_of(name):
    """For roots, the model that saw no real lines at all."""
    return next((fold for fold, kinds in FOLDS.items() if SETS[name].kind in kinds), "made-up")


def model_named(data, name):
    return twigcut.load_model(name) if name == "lines" else line_model(data, name)


@kept
def peer_on_lines(data, peer, name):
    return mean_cl_dice(cases(data, name), getattr(lines_peers, peer)(cases(data, name)))


@kept
def untrained_on_lines(data, model, name):
    """With no hints, and with strokes."""
    loaded, masks = model_named(data, model), []
    for case in cases(data, name):
        canvas = twigcut.Canvas(case.image, loaded)
        masks.append((canvas.result.mask, canvas.paint(case.seeds).mask))
    return [mean_cl_dice(cases(data, name), each) for each in zip(*masks, strict=True)]


def shape_of(masks):
    """The median width along all centre lines, and their length."""
    found = [twigcut.measure(mask) for mask in masks]
    widths, lengths = (
        np.concatenate([getattr(m, key) for m in found]) for key in ("widths", "lengths")
    )
    return np.array(
        [np.quantile(widths, 0.5, weights=lengths, method="inverted_cdf"), lengths.sum()]
    )


@kept
def trained_on_lines(data, model, name, count):
    """clDice, and the width and the length as shares of the truth's."""
    pairs = map(read_pair, image_paths(data, name, "train")[:count])
    trained = twigcut.train(
        [twigcut.Example(*each) for each in pairs], model=model_named(data, model)
    )
    test = [read_case(path) for path in image_paths(data, name, "test")[: TRAINED[name]]]
    masks = [twigcut.segment(case.image, model=trained).mask for case in test]
    return mean_cl_dice(test, masks), *(shape_of(masks) / shape_of(case.truth for case in test))


@kept
def kinds_chosen(data, name):
    """How often `default` takes the strokes for lines, and of how many images."""
    if name in SETS:
        examples = map(read_case, image_paths(data, name, "test")[:20])
    else:
        examples = twigcut.read_dataset(data / name)
    lines, claims = twigcut.load_model("lines").network, []
    for each in examples:
        image = twigcut.models.PreparedImage(each.image)
        claims.append(
            lines.claims(lines.encode(image), twigcut.models.Hints.of(image.shape, each.seeds))
        )
    return sum(claims), len(claims)


def run(data):
    rows = []
    for name in SETS:
        sato, forest, release = (peer_on_lines(data, peer, name) for peer in PEERS)
        alone, stroked = untrained_on_lines(data, fold_of(name), name)
        scores = sato, alone, forest, release, stroked, *untrained_on_lines(data, "lines", name)
        errors = (1 - alone) / (1 - sato), (1 - stroked) / (1 - max(sato, forest, release))
        cells = [f"{score:.3f}" for score in scores]
        cells[1], cells[4] = (
            f"**{cells[k]}** ({e:.2f})" for k, e in zip((1, 4), errors, strict=True)
        )
        rows.append([f"`{name}` ({len(cases(data, name))})", *cells])
    header = ["", "Sato", "unseen, no hints", "forest", "0.4.0", "unseen, strokes"]
    yield "lines", table([*header, "bundled, no hints", "bundled, strokes"], rows)

    rows = []
    for name, count in TRAINED.items():
        row = [f"`{name}` ({count})"]
        for model, n in (fold_of(name), 1), ("lines", 1), ("lines", 10):
            score, width, length = trained_on_lines(data, model, name, n)
            row.append(f"{score:.3f} ({width - 1:+.0%}, {length - 1:+.0%})")
        rows.append(row)
    yield "lines-trained", table(["", "unseen kind, one", "bundled, one", "bundled, ten"], rows)

    rows = [
        [f"`{name}`", "lines" if name in SETS else "objects", *kinds_chosen(data, name)]
        for name in (*SETS, "iseg", "twigs", "graz")
    ]
    yield "lines-choice", table(["", "meant", "taken for lines", "of"], rows)

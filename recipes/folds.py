"""Three folds of the photos. Each photo is scored by the models that never saw its fold."""

import twigcut

SETS = ("iseg", "twigs", "graz")
FOLDS = (0, 1, 2)
DESIGN_FOLD = 0  # cues, sizes and rates were chosen by looking at this one


def photos(data, name, folds=FOLDS):
    examples = twigcut.read_dataset(data / name)
    return twigcut.Dataset(tuple(entry for k in folds for entry in examples[k::3].entries))

"""python -m experiments.bundle DATA: train the bundled model on all of `iseg` and `twigs`."""

import sys
from pathlib import Path

import twigcut
from twigcut.model import BUNDLED, PAPER_CUES, Model

if __name__ == "__main__":
    data = Path(sys.argv[1])
    examples = twigcut.read_dataset(data / "iseg") + twigcut.read_dataset(data / "twigs")
    twigcut.train(examples, model=Model.blank(PAPER_CUES)).save(BUNDLED["paper"])

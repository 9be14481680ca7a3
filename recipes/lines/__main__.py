"""python -m recipes.lines DATA [lines] [tubes]: train the bundled models. A run can be resumed."""

import sys
from pathlib import Path

from twigcut.models import BUNDLED

from .plan import bundled_model

if __name__ == "__main__":
    for name in sys.argv[2:] or ("lines", "tubes"):
        bundled_model(Path(sys.argv[1]), name).save(BUNDLED[name])

"""How the bundled models are trained. Nothing here is in the wheel."""

from pathlib import Path

#: Where checkpoints and caches are kept.
BUILD = Path(__file__).parents[1] / "build"

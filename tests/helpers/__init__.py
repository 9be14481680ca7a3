"""What several test modules share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
#: Files as earlier releases stored them.
STORED = ROOT / "tests" / "stored"

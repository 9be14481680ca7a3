"""torch is an extra."""

import subprocess
import sys

SCRIPT = """
import sys
import twigcut.losses
assert "torch" not in sys.modules
sys.modules["torch"] = None
try:
    import twigcut.torch
except ImportError as error:
    print(error)
"""


def test_only_twigcut_torch_needs_torch_and_it_says_how_to_install_it():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert 'pip install ".[torch]"' in done.stdout, done.stderr

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image, ImageDraw

import twigcut
from tests.helpers import browser
from twigcut import cli
from twigcut.training.networks import automatic

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("TWIGCUT_DATA", Path(__file__).parents[2] / "shared" / "data"))


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


def pytest_configure(config):
    if not find_spec("torch"):  # its docstrings cannot be collected then
        config.option.ignore.append(str(config.rootpath / "src" / "twigcut" / "torch"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and not hasattr(report, "wasxfail") and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def short_courses():
    """The drawn beetles are learned in half the steps that real images get at least."""
    with patch.object(automatic, "FEWEST_STEPS", automatic.FEWEST_STEPS // 2):
        yield


@pytest.fixture(scope="session")
def data():
    """The research data sets, which we may not distribute."""
    if not DATA.is_dir():
        pytest.skip("needs the research data sets; name their folder in TWIGCUT_DATA")
    return DATA


def draw_beetle(number, size=(64, 80)):
    """A brown body with six legs on noisy green, with a stroke on each."""
    rng = np.random.default_rng(number)
    height, width = size
    x, y = width / 2 + rng.integers(-6, 7), height / 2 + rng.integers(-4, 5)
    shape = Image.new("L", (width, height))
    pen = ImageDraw.Draw(shape)
    pen.ellipse([x - 14, y - 9, x + 14, y + 9], 1)
    for angle in np.linspace(0, 2 * np.pi, 6, endpoint=False) + rng.uniform(0, 1):
        pen.line([x, y, x + 25 * np.cos(angle), y + 22 * np.sin(angle)], 1, width=2)
    truth = np.array(shape)
    colours = np.where(truth[..., None], [110, 60, 40], [110, 160, 90])
    image = np.clip(colours + rng.normal(0, 10, (*size, 3)), 0, 255).astype(np.uint8)
    seeds = np.zeros(size, np.uint8)
    seeds[1:3, 4:-4] = seeds[-3:-1, 4:-4] = 1
    seeds[int(y) - 1 : int(y) + 2, int(x) - 9 : int(x) + 9] = 2
    return twigcut.Example(image, truth, seeds, f"beetle{number}")


@pytest.fixture(scope="session")
def beetles():
    return [draw_beetle(number) for number in range(8)]


@pytest.fixture(scope="session")
def beetle(beetles):
    return beetles[0]


@pytest.fixture
def dataset(tmp_path, beetles):
    """Four beetles on disk, with red object and blue background strokes on white."""
    root = tmp_path / "beetles"
    paints = np.uint8([[255, 255, 255], [0, 0, 255], [255, 0, 0]])
    for example in beetles[:4]:
        parts = {
            "images": example.image,
            "masks": example.truth * 255,
            "seeds": paints[example.seeds],
        }
        for folder, pixels in parts.items():
            (root / folder).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(root / folder / f"{example.name}.png")
    return root


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the command line in this process, in an empty folder: (exit code, output, errors)."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["twigcut", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        output, errors = capsys.readouterr()
        lines = [line for line in errors.splitlines() if not line.startswith("Compiling")]
        return stop.value.code, output, "\n".join(lines)

    return run


@pytest.fixture(scope="module")
def chromium():
    if not (browser.CHROMIUM and find_spec("playwright")):
        pytest.skip("needs Chromium and playwright")
    with browser.chromium() as launched:
        yield launched


@pytest.fixture
def page(chromium):
    context = chromium.new_context(viewport={"width": 1200, "height": 860}, has_touch=True)
    errors = []
    context.on("weberror", errors.append)
    yield context.new_page()
    context.close()
    assert not errors

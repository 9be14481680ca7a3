import re
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8")))
}


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run_and_their_assertions_hold(page, dataset, monkeypatch):
    code = "\n".join(PAGES[page])
    if re.search(r"(?m)^(import|from) .*\btorch\b", code) and not find_spec("torch"):
        pytest.skip("needs the extra torch")
    monkeypatch.chdir(dataset.parent)
    exec(code, {})

"""python -m benchmarks.migrating: run docs/migrating.md with the peers' calls, and compare."""

import re

import numpy as np

from experiments.tables import DOCS

N_SEEDS = 300


def compared(blocks):
    """For each name that a peer's block and then ours both assign: whether they agree."""
    names, theirs = {}, {}
    for language, code in blocks:
        exec(code, names)
        assigned = re.findall(r"\w+", " ".join(re.findall(r"(?m)^([\w, ]+) = ", code)))
        values = {name: names[name] for name in assigned}
        for name in theirs.keys() & values.keys():
            yield name, np.array_equal(theirs[name], values[name])
        theirs = values if language == "py" else {}


def main():
    page = (DOCS / "migrating.md").read_text("utf-8").partition("## pystruct")[0]
    agreements = {}
    for seed in range(N_SEEDS):
        seeded = page.replace("default_rng(0)", f"default_rng({seed})")
        for name, agrees in compared(re.findall(r"(?s)```(py|python)\n(.*?)```", seeded)):
            agreements.setdefault(name, []).append(agrees)
    for name, each in sorted(agreements.items()):
        print(f"{name}: the same for {sum(each)} of {len(each)} seeds")
    if not all(each[0] for each in agreements.values()):
        raise SystemExit("the page's own example differs")


if __name__ == "__main__":
    main()

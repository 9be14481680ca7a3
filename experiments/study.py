"""The paper's user study from its own answers; and a whole study with scripted raters."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from recipes import BUILD
from twigcut import losses
from twigcut.study import tables
from twigcut.study.folder import Study
from twigcut.study.making import make_study
from twigcut.study.report import Report

from .tables import table

METHODS = ("hamming", "area", "row-column", "skeleton")
N_PICKED, N_RATERS, NOISE = 10, 3, 0.1


def new_study(data, root):
    return make_study(root, data / "iseg", [data / "published-masks" / name for name in METHODS])


def papers_report(data, root):
    study = new_study(data, root)
    return Report(study, tables.read_rows(data / "study.csv", study.plan))


def with_discs_alone(agreement, root, rows):
    """The same agreement, with `Skeleton(discs=1)` in the place of the default loss."""
    study, loss = Study(root), losses.Skeleton(discs=1)
    values = [
        [loss(study.truth(image), study.result(image, k)) for k in range(len(METHODS))]
        for image in sorted({row.image for row in rows})
    ]
    return replace(agreement, losses=agreement.losses | {"skeleton": np.array(values)})


def scripted_reports(data, root):
    """In Chromium: from raters who follow the area loss with noise, and from random ones."""
    from tests.helpers import browser, scripted

    study, rng = new_study(data, root), np.random.default_rng(0)
    # The order of images and results must repeat too.
    study.save_plan(study.plan.model_copy(update={"secret": "fixed"}))
    kinds = {
        "area": lambda truth, result: losses.Area()(truth, result) * rng.lognormal(0, NOISE),
        "random": lambda truth, result: rng.random(),
    }
    names = [f"{kind} {number}" for kind in kinds for number in range(N_RATERS)]
    with scripted.served(root, names) as (picker, *links), browser.chromium() as chromium:
        page = chromium.new_page(viewport={"width": 1360, "height": 860})
        scripted.pick(page, picker, N_PICKED, lambda *_: True)
        for name, link in zip(names, links, strict=True):
            scripted.rate(page, link, range(N_PICKED), kinds[name.split()[0]])
        page.get_by_role("button", name="Back").click()
        page.get_by_label("Masks alone").uncheck()
        page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
        page.screenshot(path=BUILD / "study.png")
    rows = tables.rows_of(study)
    return {
        kind: Report(study, [row for row in rows if row.rater.startswith(kind)]) for kind in kinds
    }


def run(data):
    with tempfile.TemporaryDirectory() as folder:
        report = papers_report(data, Path(folder, "paper"))
        (BUILD / "study.html").write_text(report.to_html(), "utf-8")
        discs = with_discs_alone(report.agreement, Path(folder, "paper"), report.rows)
        scripted = scripted_reports(data, Path(folder, "scripted"))
    summary, agreement = report.summary, report.agreement
    rows = [
        ["best vote", *(f"{share:.0%}" for share in summary.best_vote)],
        ["mean rank", *(f"{rank:.2f}" for rank in summary.mean_rank)],
        [
            "less the skeleton's, 95%",
            *("[{:.2f}, {:.2f}]".format(*summary.interval(k, 3)) for k in range(3)),
            "",
        ],
    ]
    yield "table3", table(["trained with", *METHODS], rows)
    rows = [
        [name, f"{agreement.correlation(values):z.2f}"] for name, values in agreement.losses.items()
    ]
    rows.append([f"the best mix, `{report.best_mix}`", f"{report.correlation:.2f}"])
    rows.append(["each photo by a mix chosen without it", f"{report.held_out_correlation:.2f}"])
    rows.append(["`Skeleton(discs=1)`", f"{discs.correlation(discs.losses['skeleton']):.3f}"])
    rows.append(["each photo by a mix of that, chosen without it", f"{discs.best()[2]:.3f}"])
    yield "agreement", table(["loss", "correlation"], rows)
    rows = [
        [kind, f"`{r.best_mix}`", f"{r.correlation:.2f}", f"{r.summary.p_value:.2g}"]
        for kind, r in scripted.items()
    ]
    yield (
        "scripted",
        table(["the scripts follow", "best mix", "its correlation", "Friedman's p"], rows),
    )

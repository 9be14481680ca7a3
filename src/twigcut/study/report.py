"""A study's result, as one HTML file and as CSV."""

import base64
import html
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from .._utils.parallel import executor
from ..errors import InputError
from ..io.figures import new_figure, png_of
from ..io.sheets import as_csv
from ..losses import NAMED
from .agreement import SHARES, SKELETONS, Agreement
from .folder import Study
from .statistics import CONFIDENCE, summarize
from .tables import Row

_STYLE = """
body { max-width: 56rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.2rem 1.2rem 0.2rem 0; border-bottom: 1px solid #8885; text-align: left; }
img { max-width: 100%; }
"""


class Report:
    def __init__(self, study: Study, rows: Sequence[Row]) -> None:
        if not rows:
            raise InputError("there are no answers yet; wait for the raters, or give --answers")
        plan = study.plan
        (rater, image), count = Counter((row.rater, row.image) for row in rows).most_common(1)[0]
        if count > 1:
            raise InputError(f"{rater} has {count} answers for {plan.images[image]}; keep one")
        self.methods, self.rows = plan.methods, rows
        ranks = np.array([row.ranks for row in rows], float)
        # An answer with no difference counts for the best vote.
        self.summary = summarize(ranks, [row.difference or 1 for row in rows])
        images, indices = np.unique([row.image for row in rows], return_inverse=True)
        with executor() as pool:
            values = np.array(list(pool.map(_losses, images.tolist(), study)))
        self.agreement = Agreement(
            dict(zip(NAMED, values.swapaxes(0, 1), strict=True)), ranks, indices
        )
        self.best_mix, self.correlation, self.held_out_correlation = self.agreement.best()

    def to_csv(self) -> str:
        summary = self.summary
        rows = zip(
            self.methods, summary.best_vote.tolist(), summary.mean_rank.tolist(), strict=True
        )
        header = ["method", "best_vote", "mean_rank", "margin", "p_value"]
        return as_csv([header, *([*row, summary.margin, summary.p_value] for row in rows)])

    def to_html(self) -> str:
        summary, raters = self.summary, Counter(row.rater for row in self.rows)
        n_images = len({row.image for row in self.rows})
        votes = ("none" if np.isnan(share) else f"{share:.0%}" for share in summary.best_vote)
        verdict = "differ" if summary.p_value < 1 - CONFIDENCE else "show no significant difference"
        body = [
            "<h1>Ranking study</h1>",
            _text(f"{len(self.rows)} answers by {len(raters)} raters on {n_images} images."),
            _table(["rater", "answers"], raters.items(), folded="The raters"),
            "<h2>The methods</h2>",
            _table(
                ["method", "best vote", "mean rank"],
                zip(self.methods, votes, (f"{r:.2f}" for r in summary.mean_rank), strict=True),
            ),
            _text(
                "A best vote is an answer that ranks no other method higher, among those whose "
                "difference is 1 or 2. A lower rank is better."
            ),
            _image(
                self._ranks_figure(), "The mean ranks. Methods whose bars do not overlap differ."
            ),
            _text(f"By Friedman's test the methods {verdict} (p = {summary.p_value:.2g})."),
            _table(
                ["difference in mean rank", "95% interval (Tukey-Kramer)", "significant"],
                self._pairs(),
            ),
            "<h2>The losses</h2>",
            _image(self._mixes_figure(), "The correlation of each mix with the raters."),
            _text(self._advice()),
            f'<pre>twigcut train DATASET -o model.json --loss "{self.best_mix}"</pre>',
        ]
        head = f'<meta charset="utf-8"><title>Ranking study</title><style>{_STYLE}</style>'
        return "\n".join(['<!doctype html><html lang="en">', head, *body, "</html>\n"])

    def _advice(self) -> str:
        default = self.agreement.correlation(self.agreement.losses["skeleton"])
        advice = f"The default loss has a correlation of {default:.2f} with the raters. "
        advice += f"This mix agrees best, with {self.correlation:.2f}"
        if (held_out := self.held_out_correlation) is not None:
            advice += f"; with {held_out:.2f} when each image is scored by a mix chosen without it"
        return f"{advice}:"

    def _pairs(self) -> Iterable[list[str]]:
        worst_first = np.argsort(-self.summary.mean_rank, kind="stable").tolist()
        for first, second in combinations(worst_first, 2):
            low, high = self.summary.interval(first, second)
            yield [
                f"{self.methods[first]} − {self.methods[second]}",
                f"[{low:.2f}, {high:.2f}]",
                "yes" if low > 0 else "no",
            ]

    def _ranks_figure(self) -> Any:
        figure, rows = new_figure(1 + 0.4 * len(self.methods)), range(len(self.methods))
        axes = figure.subplots()
        axes.errorbar(
            self.summary.mean_rank, rows, xerr=self.summary.margin / 2, fmt="o", capsize=4
        )
        axes.set_yticks(rows, self.methods, parse_math=False)
        axes.set(
            xlabel="mean rank; methods whose bars do not overlap differ",
            ylim=(len(rows) - 0.5, -0.5),
        )
        return figure

    def _mixes_figure(self) -> Any:
        figure = new_figure(4)
        for axes, skeleton in zip(figure.subplots(1, 2, sharey=True), SKELETONS, strict=True):
            for other, curve in self.agreement.curves(skeleton).items():
                axes.plot(SHARES, curve, label=other, color=f"C{list(NAMED).index(other)}")
            axes.set(xlabel=f"share of {skeleton}")
            axes.grid(alpha=0.25)
            axes.legend(fontsize="small", title="mixed with")
        figure.axes[0].set(ylabel="Spearman's correlation with the raters")
        return figure


def _losses(image: int, study: Study) -> list[list[float]]:
    truth = study.truth(image)
    results = [study.result(image, method) for method in range(len(study.plan.methods))]
    return [[loss(truth, result) for result in results] for loss in NAMED.values()]


def _text(text: str) -> str:
    return f"<p>{html.escape(text, quote=False)}</p>"


def _table(header: Sequence[str], rows: Iterable[Iterable[object]], folded: str = "") -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return (
            "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"
        )

    table = "\n".join(
        ["<table>", line("th", header), *(line("td", row) for row in rows), "</table>"]
    )
    return f"<details><summary>{folded}</summary>{table}</details>" if folded else table


def _image(figure: Any, description: str) -> str:
    content = base64.b64encode(png_of(figure)).decode()
    return f'<img alt="{description}" src="data:image/png;base64,{content}">'

import csv
import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from scipy import ndimage, stats
from starlette.testclient import TestClient

import twigcut
from tests.helpers import STORED, scripted
from twigcut import losses
from twigcut._web import server
from twigcut.study import summarize, tables
from twigcut.study.folder import Study
from twigcut.study.routes import guarded

METHODS = {
    "shifted": lambda truth: np.roll(truth, 3, axis=1),
    "legless": lambda truth: ndimage.binary_opening(truth, iterations=2),
    "=swollen": ndimage.binary_dilation,
}
HEADER = "rater,image,shifted,legless,=swollen,difference\n"


@pytest.fixture
def study(run, dataset, beetles):
    for name, method in METHODS.items():
        Path(name).mkdir()
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Software", name)
        for beetle in beetles[:4]:
            Image.fromarray(method(beetle.truth) > 0).save(
                f"{name}/{beetle.name}.png", pnginfo=notes
            )
    assert run("study", "new", dataset, *METHODS, "-o", "study")[0] == 0
    return Study(Path("study").resolve())


def client_of(study, person):
    address = server.Address(server.LOOPBACK, 8735)
    return TestClient(
        guarded(study, address), base_url=address.link(study.plan.people[person].token)
    )


def test_the_summary_is_the_textbooks():
    ranks = np.random.default_rng(0).integers(1, 4, (40, 4))
    ranks[:, 0] -= 1
    summary = summarize(ranks)
    mid = stats.rankdata(ranks, axis=1)
    variance = np.square(mid - 2.5).sum() / (40 * 3)
    assert summary.p_value == pytest.approx(
        stats.chi2.sf(40 * np.square(mid.mean(0) - 2.5).sum() / variance, 3)
    )
    assert summary.margin == pytest.approx(3.633 * np.sqrt(variance / 40), rel=1e-3)
    assert summary.best_vote[0] == (ranks[:, 0] == ranks.min(axis=1)).mean()
    assert summary.interval(1, 0)[0] > 0 > summary.interval(1, 2)[0]


def test_two_methods_ties_and_slight_differences_have_defined_results():
    assert summarize([[1, 2]] * 8 + [[1, 1]]).p_value == 2 / 2**8
    tied = summarize([[2, 2, 2]], [3])
    assert (tied.p_value, tied.margin, np.isnan(tied.best_vote).all()) == (1, 0, True)


@pytest.mark.parametrize(
    "arguments", [([1, 2],), ([[1]],), ([[1, np.nan]],), ([[1, 2]], [4]), ([[1, 2]], [1, 1])]
)
def test_bad_ranks_are_refused(arguments):
    with pytest.raises(twigcut.InputError):
        summarize(*arguments)


def test_a_whole_study_recovers_the_raters_loss(run, study, page, beetle):
    names = ["=1+1", "<b>Ann</b>"]

    def dislike(truth, result):
        # The same whatever the order in which the study shows the results, which is random.
        rng = np.random.default_rng(np.count_nonzero(result))
        return losses.Area()(truth, result) * rng.uniform(0.9, 1.1)

    with scripted.served("study", names) as (picker, *raters):
        page.goto(raters[0])
        page.get_by_text("still being picked").wait_for()
        # By the image, since its position is random, and only one of them tells the losses apart.
        scripted.pick(page, picker, 4, lambda _, masks: (masks[0] != beetle.truth).any())
        scripted.rate(page, raters[0], [0], dislike)
        scripted.rate(page, raters[1], range(3), dislike)
        page.get_by_text("Thank you").wait_for()
        page.get_by_role("button", name="Back").click()
        assert page.locator("input[type=radio]:checked").count() == 4
        page.get_by_label("Zoom in").click()
        zooms = "all => all.map((e) => e.getBoundingClientRect().width / e.clientWidth)"
        assert page.locator("figure img").evaluate_all(zooms) == pytest.approx([2] * 5, abs=0.02)
        scripted.rate(page, raters[0], [1, 2], dislike)  # after a break
    assert run("study", "report", "study")[:2] == (0, "area\n")
    page.goto((study.root / "report.html").as_uri())
    assert page.locator("details td:first-child").all_text_contents() == names
    assert "the methods differ" in page.inner_text("body")
    rows = list(csv.reader(io.StringIO((study.root / "answers.csv").read_text())))
    assert (rows[0][4], rows[1][0], len(rows)) == ("'=swollen", "'=1+1", 7)


def test_a_page_learns_nothing_of_the_methods_or_of_other_raters(study):
    study.invite([str(number) for number in range(8)])
    study.pick(range(4), final=True)
    first, second = client_of(study, 1), client_of(study, 2)
    first.post("api/rank?item=0", json={"ranks": [1, 2, 2], "difference": 2})
    assert first.get("api/overview").json()["answers"][0] == {"ranks": [1, 2, 2], "difference": 2}
    assert second.get("api/overview").json()["answers"] == [None] * 4
    for path in (
        "",
        "api/overview",
        "api/panel?item=0&slot=1",
        "api/panel?item=9&slot=0",
        "study.json",
        "answers/1.json",
    ):
        answer = second.get(path)
        assert not any(
            name.encode() in answer.content + str(answer.headers).encode()
            for name in [*METHODS, "beetle"]
        )
    assert (
        len(
            {
                tuple(study.methods_for(person, image))
                for person in range(1, 9)
                for image in range(4)
            }
        )
        > 2
    )
    assert [second.post(path).status_code for path in ("api/finish", "api/act")] == [400, 405]
    assert second.get("http://127.0.0.1:8735/other/api/overview").status_code == 403
    assert "final" in client_of(study, 0).post("api/pick?item=0", json={"chosen": False}).text


def test_twenty_raters_at_once_lose_no_answer_and_random_ones_prefer_nothing(run, study):
    def answer(task):
        number, item = divmod(task, 4)
        ranks = np.random.default_rng(task).permutation([1, 2, 3]).tolist()
        client.post(
            f"{links[number]}api/rank?item={item}", json={"ranks": ranks, "difference": 1}
        ).raise_for_status()

    with scripted.served("study", list("abcdefghijklmnopqrst"), "--host", "localhost") as (
        _,
        *links,
    ):
        study.pick(range(4), final=True)
        with httpx2.Client(trust_env=False, timeout=60) as client, ThreadPoolExecutor(20) as pool:
            list(pool.map(answer, range(80)))
    assert len(tables.rows_of(study)) == 80
    ranks = np.random.default_rng(0).permuted(np.tile([1, 2, 3], (80, 1)), axis=1)
    rows = [f"x{k // 4},beetle{k % 4},{a},{b},{c},1\n" for k, (a, b, c) in enumerate(ranks)]
    shutil.rmtree("study/answers")
    Path("random.csv").write_text(HEADER + "".join(rows))
    assert run("study", "report", "study", "--answers", "random.csv")[0] == 0
    assert "no significant difference" in Path("study/report.html").read_text("utf-8")


def test_answers_from_a_spreadsheet_read_like_clean_ones(study):
    Path("clean.csv").write_text(HEADER + "Zoë,beetle1,1,2.5,2.5,2\n", "utf-8")
    saved = "\ufeffDifference;Image;Rater;'=swollen;Legless;Shifted;note\r\n"
    saved += '2; beetle1.png ;"Zoë";2,5;2,5;1\r\n;;;;;;\r\n'
    Path("saved.csv").write_bytes(saved.encode())
    rows = tables.read_rows(Path("clean.csv"), study.plan)
    Path("own.csv").write_text(tables.to_csv(rows, study.plan), "utf-8")
    assert rows == [("Zoë", 1, (1, 2.5, 2.5), 2)]
    assert (
        rows
        == tables.read_rows(Path("saved.csv"), study.plan)
        == tables.read_rows(Path("own.csv"), study.plan)
    )


@pytest.mark.parametrize(
    "above", ["sep=;\r\n", "Ranks, by rater, 2027;;;;;\n;;;;;\n", '"A\ntitle"\n']
)
def test_lines_above_the_header_of_answers_are_passed_over(study, above):
    Path("saved.csv").write_text(above + (HEADER + "a,beetle1,1,3,2,2\n").replace(",", ";"))
    assert tables.read_rows(Path("saved.csv"), study.plan) == [("a", 1, (1, 3, 2), 2)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a row that names the columns rater and image"),
        ("\n\nrater,image\n", "line 3: it needs one column named"),
        (HEADER, "no answers yet"),
        (HEADER + "a,moth,1,2,3,1", "line 2: the study has no image named 'moth'"),
        (HEADER + "a,beetle0,1,,3,1", "the rank of legless is ''"),
        (HEADER + "a,beetle0,1,2,3,5", "the difference is 5"),
        (HEADER + "a,beetle0,1,2,3,1\n" * 2, "a has 2 answers for beetle0"),
        (HEADER + "Zo\udceb,beetle0,1,2,3,1", "no UTF-8"),
    ],
)
def test_bad_answers_name_their_line(run, study, text, message):
    Path("answers.csv").write_text(text, "utf-8", "surrogateescape")
    code, _, errors = run("study", "report", "study", "--answers", "answers.csv")
    assert (code, message in errors) == (1, True)


def test_a_study_is_made_whole_or_refused(run, study, dataset):
    def refusal(*arguments):
        return run("study", "new", dataset, *arguments)[2]

    assert "exists already" in refusal(*METHODS, "-o", "study")
    assert "2 to 12 methods" in refusal("shifted", "-o", "other")
    assert "distinct names" in refusal("shifted", "shifted", "-o", "other")
    Path("legless/beetle2.png").unlink()
    assert "no file for beetle2.png" in refusal(*METHODS, "-o", "other")
    assert "is no study" in run("study", "report", "other")[2]


def test_stored_answers_of_version_1_open_whole():
    study = Study(STORED / "study-v1")
    assert (
        tables.to_csv(tables.rows_of(study), study.plan)
        == "rater,image,one,two,difference\nscript,b,2,1,3\n"
    )
    assert (study.images_for(1), study.person_of("rater-token")) == ([1], 1)


def test_a_colour_is_the_same_class_in_the_truth_and_every_result(run, tmp_path):
    paints, labels = np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]]), np.pad([[1, 0, 2]], 3)
    masks = {
        "set/masks": labels,
        "set/images": labels,
        "all": labels,
        "red": labels * (labels == 2),
    }
    for folder, shown in masks.items():
        Path(folder).mkdir(parents=True)
        Image.fromarray(paints[shown]).save(f"{folder}/a.png")
    assert run("study", "new", "set", "all", "red", "-o", "study")[0] == 0
    study = Study(Path("study"))
    assert (study.truth(0) == study.result(0, 0)).all()
    assert (study.result(0, 1) == masks["red"]).all()


def test_beside_a_plain_mask_no_result_keeps_its_classes(run, dataset, beetles):
    for each in beetles[:4]:
        classes = each.truth * np.where(np.arange(80) < 40, 1, 2)
        for folder, labels in ((dataset / "masks", classes), ("a", classes), ("b", each.truth)):
            twigcut.write_mask(Path(folder, f"{each.name}.png"), labels)
    assert run("study", "new", dataset, "a", "b", "-o", "study")[0] == 0
    study = Study(Path("study"))
    assert study.truth(3).max() == study.result(3, 0).max() == 1

"""The editor through its routes."""

import errno
import io
import json
import os
import shutil
import threading
import time
import uuid
from pathlib import Path

import httpx2
import numpy as np
import pytest
import tifffile
from PIL import Image
from starlette.testclient import TestClient

import twigcut
from tests.helpers import STORED, browser
from twigcut._web import server
from twigcut.editor import routes, sessions
from twigcut.editor.project import Project
from twigcut.io.classes import ClassList, write_classes

BODY = {"kind": "stroke", "tool": "object", "size": 3, "points": [[35, 32], [44, 32]]}


class Session:
    def __init__(self, client, name="beetle0"):
        self.client, self.name = client, name
        self.revision = self.get("state").json()["revision"]

    def get(self, route, **query):
        return self.client.get(
            f"api/{route}", params={"name": self.name, "model": "default", **query}
        )

    def post(self, action, request=None):
        body = {
            "request": request or uuid.uuid4().hex,
            "revision": self.revision,
            "model": "default",
        }
        return self.client.post(
            "api/act", params={"name": self.name}, json=body | {"action": action}
        )

    def do(self, *actions):
        for action in actions:
            state = self.post({"kind": action} if isinstance(action, str) else action).json()
            self.revision = state["revision"]
        return state

    def pixels(self, route, **query):
        return np.asarray(Image.open(io.BytesIO(self.get(route, **query).content)))


def client_of(folder, background=None):
    address = server.Address(server.LOOPBACK, 8734)
    return TestClient(
        routes.guarded(Project(folder, background), "default", address, "token"),
        base_url=address.link("token"),
    )


@pytest.fixture
def photos(dataset):
    return (dataset / "images").rename(dataset / "photos")


@pytest.fixture
def session(photos):
    return Session(client_of(photos))


def iou(truth, mask):
    return twigcut.score(truth, mask)["iou"]


def test_only_the_printed_address_gets_an_answer(photos):
    client = client_of(photos)
    assert client.get("").status_code == client.get("api/overview").status_code == 200
    for path in ("/", "/api/overview", "/wrong/api/overview", "/é/"):
        assert client.get(f"http://127.0.0.1:8734{path}").status_code == 403
    for header in (
        {"Host": "example.test:8734"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
    ):
        assert client.get("api/overview", headers=header).status_code == 403


def test_nothing_outside_the_folder_is_served(photos):
    (photos / "link.png").symlink_to(photos.parent / "masks" / "beetle0.png")
    (photos / "linked").symlink_to(photos.parent / "masks")
    session = Session(client_of(photos))
    for name in (
        "linked/beetle0",
        "../masks/beetle0",
        str(photos.parent / "masks" / "beetle0"),
        "link",
    ):
        assert (
            session.get("image", name=name).status_code
            == session.get("thumbnail", name=name).status_code
            == 400
        )
    assert session.get("mask", model="../../model.json").status_code == 400
    assert session.client.get("%2e%2e/editor.py").status_code == 404


def test_the_mask_is_that_of_segment_after_erasing_and_undoing(session, beetle):
    line = {"kind": "stroke", "size": 1}
    session.do(
        line | {"tool": "object", "points": [[30, 32], [48, 32]]},
        line | {"tool": "background", "points": [[-5, 2], [70, 2]]},
        line | {"tool": "eraser", "points": [[30, 32], [33, 32]]},
        line | {"tool": "object", "points": [[5, 60]]},
        "undo", "undo", "redo",
    )  # fmt: skip
    seeds = np.zeros((64, 80), int)
    seeds[32, 34:49], seeds[2, :71] = 2, 1
    assert (session.pixels("mask") == twigcut.segment(beetle.image, seeds).mask).all()


def test_a_request_that_is_sent_again_counts_once(session):
    assert [len(session.post(BODY, "same").json()["draft"]["strokes"]) for _ in range(2)] == [1, 1]


def test_a_second_tab_keeps_its_strokes_and_undoes_nothing_unseen(session):
    other = Session(session.client)
    session.do(BODY)
    state = other.post({"kind": "undo"}).json()
    assert (state["was_stale"], len(state["draft"]["strokes"])) == (True, 1)
    state = other.post(BODY).json()
    assert (state["was_stale"], len(state["draft"]["strokes"])) == (True, 2)


def test_a_full_disk_refuses_the_stroke_and_keeps_the_rest(session, photos, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    session.do(BODY)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        answer = session.post(BODY, "second")
    assert (answer.status_code, "No space left" in answer.json()["message"]) == (503, True)
    assert len(Session(client_of(photos)).get("state").json()["draft"]["strokes"]) == 1
    assert len(session.post(BODY, "second").json()["draft"]["strokes"]) == 2


def test_a_done_image_gets_its_mask_when_the_disk_has_room_again(session, photos):
    session.do(BODY)
    (photos / "twigcut-edits/objects").write_text("in the way")
    assert session.post({"kind": "done"}, "same").status_code == 503
    (photos / "twigcut-edits/objects").unlink()
    assert session.post({"kind": "done"}, "same").json()["done"]
    assert len(twigcut.read_dataset(photos)) == 1


def test_trouble_with_a_model_refuses_a_command_for_good_and_never_a_stroke(session):
    def post(action, model):
        body = {"request": uuid.uuid4().hex, "revision": 1, "model": model, "action": action}
        return session.client.post("api/act", params={"name": "beetle0"}, json=body).status_code

    assert [
        post(BODY, "gone"),
        post({"kind": "finish"}, "gone"),
        post({"kind": "tighten"}, "paper"),
    ] == [200, 400, 400]


def test_a_colour_opens_as_the_same_class_in_every_mask(dataset, beetles):
    shutil.rmtree(dataset / "seeds")
    for number, beetle in enumerate(beetles[:4]):
        paints = np.uint8([[0, 0, 0], [255, 0, 0] if number % 2 else [0, 255, 0]])
        Image.fromarray(paints[beetle.truth]).save(dataset / "masks" / f"{beetle.name}.png")
    assert [each.truth.max() for each in twigcut.read_dataset(dataset)] == [1, 2, 1, 2]
    Session(client_of(dataset), "beetle1").do("done")
    assert [each.truth.max() for each in twigcut.read_dataset(dataset)] == [1, 2, 1, 2]


def test_scribbles_stay_a_data_set_beside_the_editors_work(dataset):
    shutil.rmtree(dataset / "masks")
    (dataset / "masks").mkdir()
    Image.new("RGB", (80, 64), "white").save(dataset / "seeds" / "beetle3.png")
    Session(client_of(dataset, "blue")).do(BODY, "done")
    examples = twigcut.read_dataset(dataset, "blue")
    assert [(each.seeds, each.truth.min()) for each in examples] == [
        (None, 0),
        (None, -1),
        (None, -1),
    ]


def test_objects_keep_their_classes_and_numbers_and_can_be_reopened(tmp_path, beetles):
    Image.fromarray(np.hstack([b.image for b in beetles[:3]])).save(tmp_path / "row.png")
    session = Session(client_of(tmp_path / "row.png"), "row")
    for k in range(3):
        session.do(
            {"kind": "class", "number": 1 + (k == 2)},
            {"kind": "box", "corners": [80 * k + 6, 2, 80 * k + 74, 62]},
            "finish",
        )
    objects = np.hstack([(k + 1) * b.truth for k, b in enumerate(beetles[:3])])
    numbers = session.pixels("download", what="objects")
    assert iou(objects, numbers) > 0.9
    assert (session.pixels("download", what="mask") == np.array([0, 1, 1, 2])[numbers]).all()
    assert [each["number"] for each in session.do({"kind": "reopen", "number": 2})["objects"]] == [
        1,
        3,
    ]
    assert (session.pixels("mask") == (numbers == 2)).all()
    session.do("finish", {"kind": "remove", "number": 1}, "done")
    assert (
        twigcut.read_mask(tmp_path / "twigcut-edits/objects/row.png") == numbers * (numbers > 1)
    ).all()
    cutout = session.pixels("download", what="cutout")
    assert iou(numbers > 1, cutout[..., 3] > 127) > 0.95


def test_only_components_with_a_stroke_can_be_asked_for(tmp_path):
    image = np.random.default_rng(0).normal(60, 3, (60, 120))
    image[20:40, 30:50] = image[20:40, 54:74] = 200
    Image.fromarray(image.astype(np.uint8)).save(tmp_path / "pair.png")
    session = Session(client_of(tmp_path), "pair")
    session.do(BODY)
    assert iou(image[:, :52] > 100, session.pixels("mask", marked_only=True)[:, :52]) > 0.9
    assert not session.pixels("mask", marked_only=True)[:, 52:].any()


def test_the_work_is_a_data_set_and_no_file_of_the_users_changes(run, dataset, beetles):
    shutil.rmtree(dataset / "seeds")
    for number in (1, 2, 3):
        (dataset / "masks" / f"beetle{number}.png").unlink()
    before = {path: path.read_bytes() for path in dataset.rglob("*.png")}
    client = client_of(dataset)
    repair = Session(client)
    assert (repair.pixels("mask") == beetles[0].truth).all()
    repair.do(BODY | {"points": [[3, 3]], "size": 1}, "done")
    Session(client, "beetle1").do(BODY, "done")
    Session(client, "beetle2").do(BODY)
    statuses = [each["status"] for each in client.get("api/overview").json()["images"]]
    assert statuses == ["done", "done", "started", "new"]
    examples = twigcut.read_dataset(dataset)
    assert [each.name for each in examples] == ["beetle0", "beetle1"]
    assert examples[0].truth[3, 3] == 1
    assert json.loads(run("evaluate", dataset, "--json")[1])["images"][1]["iou"] > 0.99
    last = Session(client, "beetle3")
    last.do("done")  # with nothing in it
    assert [each.seeds is None for each in twigcut.read_dataset(dataset)] == [False, False, True]
    assert run("evaluate", dataset)[::2] == (0, "Left out, as they have no seeds: beetle3")
    last.do("undo")
    assert len(twigcut.read_dataset(dataset)) == 2
    assert all(path.read_bytes() == content for path, content in before.items())


def test_a_plain_folder_is_a_data_set_once_an_image_is_done(session, photos):
    session.do(BODY)
    with pytest.raises(twigcut.FileError, match="done yet"):
        twigcut.read_dataset(photos)
    session.do("done")
    assert len(twigcut.read_dataset(photos)) == 1
    assert len(Project(photos).entries) == 4


def test_a_dropped_image_overwrites_nothing_and_stays_in_the_folder(session, photos):
    def drop(name, content):
        return session.client.post("api/add_image", params={"name": name}, content=content).json()

    content = (photos / "beetle1.png").read_bytes()
    assert [
        drop(name, content)["name"] for name in ("BEETLE0.png", "../../up.png", "..\\.a:b.png")
    ] == ["BEETLE0-2", "up", "_a_b"]
    assert "no image" in drop("page.html", content)["message"]
    assert "no image" in drop("broken.png", b"text")["message"]
    assert len(list(photos.glob("*.png"))) == 7


def test_faint_detail_of_a_deep_image_can_be_made_visible(tmp_path):
    image = np.full((20, 20), 100, np.uint16)
    image[:2], image[10] = 60000, 180
    Image.fromarray(image).save(tmp_path / "roots.png")
    session = Session(client_of(tmp_path), "roots")
    assert session.pixels("image")[10, 5, 0] == 0
    assert session.pixels("image", brightness=8)[10, 5, 0] > 80


@pytest.mark.parametrize(
    ("text", "message"), [("{", "is damaged"), ('{"version": 3}', "upgrade twigcut")]
)
def test_a_record_that_cannot_be_read_is_never_written_over(session, photos, text, message):
    session.do(BODY)
    record = photos / "twigcut-edits/records/beetle0.json"
    record.write_text(text)
    assert message in session.post(BODY).json()["message"]
    assert record.read_text() == text


def test_a_stored_project_of_version_1_opens_whole(photos, beetle):
    shutil.copytree(STORED / "edits-v1", photos / "twigcut-edits")
    session = Session(client_of(photos))
    state = session.get("state").json()
    assert [each["name"] for each in state["classes"]] == ["body", "spot"]
    assert (len(state["objects"]), len(state["draft"]["strokes"]), state["can_redo"]) == (
        1,
        1,
        True,
    )
    assert iou(beetle.truth, session.pixels("download", what="objects") == 1) > 0.9


def test_a_killed_server_restarts_with_every_stroke_that_it_acknowledged(photos):
    acknowledged = 0
    for delay in (0.13, 0.21, 0):
        with (
            browser.server(photos) as (process, url),
            httpx2.Client(base_url=url, timeout=60, trust_env=False) as client,
        ):
            session = Session(client)
            saved = len(session.get("state").json()["draft"]["strokes"])
            assert acknowledged <= saved <= acknowledged + 1
            acknowledged = saved + bool(delay and session.do(BODY))
            threading.Timer(delay, process.kill).start()
            try:
                while delay:
                    session.do(BODY)
                    acknowledged += 1
            except httpx2.TransportError:
                time.sleep(0.01)
    assert acknowledged >= 2


@pytest.mark.parametrize(("label", "unknown"), [(255, 128), (2, 255), (300, 65535)])
def test_unknown_pixels_stay_unknown_unless_the_user_changes_them(dataset, beetle, label, unknown):
    shutil.rmtree(dataset / "seeds")
    mask = beetle.truth * np.min_scalar_type(label).type(label)
    mask[:4] = unknown
    Image.fromarray(mask).save(dataset / "masks" / "beetle0.png")
    write_classes(dataset, ClassList(ignore=unknown))
    expected = twigcut.read_dataset(dataset)[0].truth.copy()
    session, dot = Session(client_of(dataset)), BODY | {"size": 1}
    session.do("finish", dot | {"tool": "background", "points": [[5, 1]]}, "done")
    expected[1, 5] = 0
    assert (twigcut.read_dataset(dataset)[0].truth == expected).all()
    session.do(dot | {"points": [[70, 2]]}, "done")
    assert twigcut.read_dataset(dataset)[0].truth[2, 70] == expected.max()
    session.do({"kind": "remove", "number": 1}, {"kind": "remove", "number": 2}, "done")
    assert (twigcut.read_dataset(dataset)[0].truth == np.minimum(expected, 0)).all()


def test_tabs_on_different_images_read_each_once_while_they_fit(photos, monkeypatch):
    reads, read = [], Project.image
    monkeypatch.setattr(Project, "image", lambda self, name: reads.append(name) or read(self, name))
    client = client_of(photos)
    first, second = Session(client), Session(client, "beetle1")
    for tab in (first, second, first):
        tab.do(BODY)
    assert reads == ["beetle0", "beetle1"]
    monkeypatch.setattr(sessions, "MOST_OPEN_PIXELS", 2 * 64 * 80)
    Session(client, "beetle2")
    for tab in (first, second):
        tab.do(BODY)
    assert reads[2:] == ["beetle2", "beetle1"]


def test_an_image_that_was_changed_is_read_again_when_it_is_opened(session, photos):
    Image.new("L", (30, 20)).save(photos / "beetle0.png")
    os.utime(photos / "beetle0.png", (1, 1))
    assert session.get("state").json()["width"] == 30


def test_a_volume_is_refused_by_name(photos):
    tifffile.imwrite(photos / "stack.tif", np.zeros((5, 20, 30), np.uint8))
    session, files = Session(client_of(photos)), set(photos.iterdir())
    content = (photos / "stack.tif").read_bytes()
    for answer in (
        session.get("state", name="stack"),
        session.get("thumbnail", name="stack"),
        session.client.post("api/add_image", params={"name": "stack.tif"}, content=content),
    ):
        assert "is a volume, and the editor takes 2-D images" in answer.json()["message"]
    assert set(photos.iterdir()) == files


def test_an_image_with_many_channels_and_gaps_is_shown_and_cut(tmp_path, beetle):
    bands = np.float32(np.dstack([beetle.image, 255 - beetle.image]))
    bands[:3, :5] = np.nan
    tifffile.imwrite(tmp_path / "bands.tif", bands, photometric="minisblack", planarconfig="contig")
    session = Session(client_of(tmp_path), "bands")
    session.do(BODY)
    assert session.pixels("image").shape == (64, 80, 3)
    assert session.pixels("thumbnail").any()
    assert iou(beetle.truth, session.pixels("download", what="cutout")[..., 3] > 127) > 0.8

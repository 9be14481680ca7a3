"""The plug-in, in a real viewer on a virtual screen."""

import gc
import threading
import tomllib
import weakref
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

import twigcut
from tests.helpers import ROOT
from tests.helpers import viewer as driver

pytestmark = [
    pytest.mark.skipif(not driver.HAS_NAPARI, reason="needs the extra napari"),
    pytest.mark.filterwarnings("ignore:`json_encoders` is deprecated"),  # in napari
]


@pytest.fixture(scope="module")
def window():
    if not driver.HAS_SCREEN:
        pytest.skip("needs a screen, or Xvfb")
    with driver.window() as viewer:
        yield viewer


@pytest.fixture
def notes(window):
    """The notifications. A test takes out the errors that it expects."""
    from napari.utils.notifications import notification_manager

    seen = []

    def note(notification):
        seen.append(f"{notification.severity}: {notification.message}")

    notification_manager.notification_ready.connect(note)
    yield seen
    notification_manager.notification_ready.disconnect(note)
    assert not [each for each in seen if each.startswith("error")]


@pytest.fixture
def user(window, notes):
    user = driver.User(window)
    yield user
    if user.panel:
        user.settle()
        window.window.remove_dock_widget(user.dock)
    window.layers.clear()


def start(user, image, seeds=None, name="beetle", **options):
    """The layers of the image, of its strokes and of its mask."""
    layer = user.viewer.add_image(image, name=name, **options)
    user.panel.image.setCurrentText(name)
    user.press("Start")
    strokes, mask = (user.viewer.layers[f"{name} {part}"] for part in ("strokes", "mask"))
    if seeds is not None:
        strokes.data = seeds.copy()
        user.settle()
    return layer, strokes, mask


def answer_with(monkeypatch, dialog, answer):
    monkeypatch.setattr(f"qtpy.QtWidgets.QFileDialog.{dialog}", lambda *_: answer)


@pytest.fixture
def solves(monkeypatch):
    """The seeds of each solve. Solves wait while `gate` is clear."""

    class Solves(list):
        gate = threading.Event()

    seen, solve = Solves(), twigcut.Canvas.solve
    seen.gate.set()

    def watched(canvas, hints):
        seen.append(hints.seeds)
        assert seen.gate.wait(driver.PATIENCE)
        return solve(canvas, hints)

    monkeypatch.setattr(twigcut.Canvas, "solve", watched)
    yield seen
    seen.gate.set()


@pytest.mark.usefixtures("window")
def test_the_manifest_is_valid_and_declared():
    from npe2.cli import app

    assert (
        "valid!" in CliRunner().invoke(app, ["validate", "--imports", str(driver.MANIFEST)]).output
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    declared = project["project"]["entry-points"]["napari.manifest"]
    assert declared == {"twigcut": f"twigcut.napari:{driver.MANIFEST.name}"}


def test_a_stroke_of_the_mouse_brings_the_mask(user, beetle):
    _, strokes, mask = start(user, beetle.image)
    assert not mask.data.any()
    strokes.brush_size = 3
    row, column = np.argwhere(beetle.seeds == 2).mean(axis=0)
    user.drag((row, column - 8), (row, column), (row, column + 8))
    user.press("Background")
    user.drag((2, 6), (2, 40), (2, 72))
    assert (strokes.data[2, 40], strokes.data[int(row), int(column)]) == (1, 2)
    assert twigcut.score(beetle.truth, mask.data)["iou"] > 0.85
    assert np.array_equal(mask.data, twigcut.segment(beetle.image, strokes.data).labels)


def test_the_mask_follows_every_kind_of_edit(user, beetle):
    image, strokes, mask = start(user, beetle.image, beetle.seeds)
    middle = np.argwhere(beetle.seeds == 2)[0]
    for edit in [
        lambda: strokes.fill(middle, 3),
        strokes.undo,
        strokes.redo,
        lambda: strokes.paint((10, 8), 2),
        lambda: strokes.paint((10, 8), 0),
        lambda: setattr(image, "data", beetle.image[::-1]),
        lambda: setattr(strokes, "data", beetle.seeds),
    ]:
        before = mask.data.copy()
        edit()
        user.settle()
        assert not np.array_equal(mask.data, before)
        assert np.array_equal(mask.data, twigcut.segment(image.data, strokes.data).labels)


def test_each_object_has_the_colour_of_its_strokes(user, beetle):
    _, strokes, mask = start(user, beetle.image, beetle.seeds)
    user.press("New object")
    assert (strokes.selected_label, strokes.mode) == (3, "paint")
    user.press("Object")
    assert strokes.selected_label == 2
    assert all((strokes.get_color(k + 1) == mask.get_color(k)).all() for k in range(1, 200))


def test_the_window_goes_on_during_a_solve_and_the_latest_strokes_win(user, beetle, solves):
    _, strokes, mask = start(user, beetle.image)
    solves.clear()
    solves.gate.clear()
    strokes.data = beetle.seeds.copy()
    user.wait_until(lambda: solves and user.panel.status.text() == "Segmenting…")
    for column in (8, 20, 70):
        strokes.paint((10, column), 2)
    assert not user.button("Add as example").isEnabled()
    solves.gate.set()
    user.settle()
    assert len(solves) == 2
    assert np.array_equal(mask.data, twigcut.segment(beetle.image, strokes.data).labels)


def test_a_redraw_solves_nothing_and_keeps_corrections_by_hand(user, beetle, solves):
    _, strokes, mask = start(user, beetle.image, beetle.seeds)
    solves.clear()
    mask.paint((10, 8), 1)
    strokes.refresh()
    user.settle()
    assert not solves
    assert mask.data[10, 8] == 1


def test_layers_lie_on_the_image_and_its_scale_is_the_spacing(user, beetle, monkeypatch):
    spacings = []

    def canvas(*arguments, spacing):
        spacings.append(spacing)
        return twigcut.Canvas(*arguments, spacing=spacing)

    monkeypatch.setattr("twigcut.napari.following.Canvas", canvas)
    image, *added = start(user, beetle.image, scale=(2, 0.5), translate=(7, 9), rotate=30)
    assert spacings == [pytest.approx([2, 0.5])]
    image.rotate, image.scale, image.units = 0, (-3, 1000), ("um", "nm")
    user.settle()
    assert spacings[-1] == pytest.approx([3000, 1000])
    for layer in added:
        assert layer.data_to_world((5, 6)) == pytest.approx(image.data_to_world((5, 6)))


def test_strokes_on_one_slice_cut_a_volume(user, solves):
    spacing = np.array([2, 1, 1])
    places = np.moveaxis(np.indices((16, 40, 40)), 0, -1) * spacing
    ball = np.linalg.norm(places - (16, 20, 20), axis=-1) < 11
    volume = np.random.default_rng(0).normal(100 * ball, 10)
    _, strokes, mask = start(user, volume, scale=spacing)
    user.viewer.dims.set_point(0, 16)
    strokes.brush_size = 3
    user.drag((20, 14), (20, 20), (20, 26))
    user.press("Background")
    user.drag((3, 4), (3, 20), (3, 36))
    assert np.flatnonzero(strokes.data.any(axis=(1, 2))).tolist() == [8]
    assert twigcut.score(ball, mask.data)["iou"] > 0.85
    assert np.array_equal(mask.data, twigcut.segment(volume, strokes.data, spacing=spacing).labels)

    solves.clear()
    user.viewer.dims.set_point(0, 4)
    user.settle()
    assert not solves


def test_pyramids_are_read_whole(user, beetle):
    import dask.array

    expected = twigcut.segment(beetle.image, beetle.seeds).labels
    levels = [dask.array.from_array(beetle.image[::step, ::step]) for step in (1, 2)]
    assert np.array_equal(start(user, levels, beetle.seeds)[2].data, expected)


def test_split_channels_keep_their_order_whichever_is_chosen(user, beetle):
    user.viewer.add_image(beetle.image[..., :2], channel_axis=2)
    user.panel.channels.setChecked(True)
    *_, mask = start(user, beetle.image[..., 2], beetle.seeds)
    assert np.array_equal(user.panel._follower.source.pixels(), beetle.image)
    assert np.array_equal(mask.data, twigcut.segment(beetle.image, beetle.seeds).labels)


def test_the_sample_comes_with_its_strokes(user):
    user.viewer.open_sample("twigcut", "camera")
    user.press("Start")
    image, mask, strokes = user.viewer.layers
    assert (mask.name, strokes.name) == ("camera mask", "camera strokes")
    assert np.array_equal(mask.data, twigcut.segment(image.data, strokes.data).labels)


def test_errors_are_notified_once_and_leave_no_old_mask(user, beetle, notes):
    _, strokes, mask = start(user, beetle.image, beetle.seeds * (beetle.seeds == 2))
    assert mask.data.any()
    user.panel.models.choice.setCurrentText("paper")
    user.settle()
    strokes.refresh()
    user.settle()
    assert notes.pop().startswith("error: twigcut: nothing marks the background")
    assert not mask.data.any()
    strokes.data = beetle.seeds
    user.settle()
    assert np.array_equal(
        mask.data, twigcut.segment(beetle.image, beetle.seeds, model="paper").labels
    )
    user.viewer.add_image(np.zeros((2, 5, 6, 7)), name="film")
    user.panel.image.setCurrentText("film")
    user.press("Start")
    assert "film has 4 dimensions" in notes.pop()


def test_another_model_leaves_the_other_images_alone_until_a_stroke(user, beetles):
    first, second = beetles[:2]
    _, strokes, mask = start(user, first.image, first.seeds)
    start(user, second.image, second.seeds, "second")
    mask.data = np.ones_like(mask.data)
    user.panel.models.choice.setCurrentText("paper")
    strokes.refresh()
    user.settle()
    assert mask.data.all()
    strokes.paint((10, 8), 1)
    user.settle()
    assert np.array_equal(
        mask.data, twigcut.segment(first.image, strokes.data, model="paper").labels
    )


def test_train_save_and_load(user, beetles, notes, monkeypatch, tmp_path):
    monkeypatch.setattr("twigcut.napari.teaching.train", partial(twigcut.train, regularizer=1e-4))
    assert not user.button("Train").isEnabled()
    for each in beetles[:2]:
        *_, mask = start(user, each.image, each.seeds, each.name)
        user.press("Add as example")
        mask.data = each.truth
        user.press("Add as example")
    assert user.panel.training.note.text() == "2 examples"
    user.panel.models.choice.setCurrentText("paper")
    user.press("Train")
    trained, path = user.panel.models.model, tmp_path / "beetles.json"
    assert trained.trained_on == tuple(each.fingerprint for each in beetles[:2])
    assert twigcut.score(each.truth, mask.data)["iou"] > 0.9
    assert np.array_equal(mask.data, twigcut.segment(each.image, each.seeds, model=trained).labels)

    answer_with(monkeypatch, "getSaveFileName", (str(path), ""))
    answer_with(monkeypatch, "getOpenFileName", (str(path), ""))
    user.press("Save…")
    user.panel.models.choice.setCurrentText("default")
    user.press("Load…")
    assert user.panel.models.model == trained
    path.write_text("{")
    user.press("Load…")
    assert "damaged" in notes.pop()
    assert user.panel.models.model == trained


def test_a_model_from_a_folder_needs_no_strokes(user, beetles, dataset, monkeypatch):
    monkeypatch.setattr("twigcut.training.networks.automatic.FEWEST_STEPS", 40)
    *_, mask = start(user, beetles[5].image)
    answer_with(monkeypatch, "getExistingDirectory", str(dataset))
    user.panel.training.unattended.setChecked(True)
    user.press("On a folder…")
    assert twigcut.score(beetles[5].truth, mask.data)["iou"] > 0.85


@pytest.mark.filterwarnings("ignore:training was interrupted")
def test_stop_keeps_the_best_model_so_far(user, dataset, monkeypatch):
    answer_with(monkeypatch, "getExistingDirectory", str(dataset))
    user.panel.training.unattended.setChecked(True)
    user.press("On a folder…", wait=False)
    user.wait_until(lambda: "network" in user.panel.training.note.text())
    user.press("Stop")
    assert user.panel.models.model.training["interrupted"]


def test_removing_a_layer_or_the_panel_ends_the_following(user, beetle, solves):
    _, strokes, mask = start(user, beetle.image)
    solves.gate.clear()
    strokes.data = beetle.seeds.copy()
    user.wait_until(lambda: user.panel.background.is_slow)
    user.viewer.layers.remove(mask)
    solves.gate.set()
    user.settle()
    assert not mask.data.any()
    assert not user.button("Object").isEnabled()

    user.press("Start")
    assert user.viewer.layers["beetle mask"].data.any()
    user.viewer.window.remove_dock_widget(user.dock)
    strokes.paint((10, 8), 2)
    assert not user.panel.background.is_busy
    panel, user.panel, user.dock = weakref.ref(user.panel), None, None
    user.wait_until(lambda: True)
    gc.collect()
    assert panel() is None

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec

import numpy as np
import pytest
from skimage import data

import twigcut
from twigcut.data.hints import Hints
from twigcut.models import PreparedImage, encode
from twigcut.models.sam import backbones
from twigcut.segmentation import segment_encoded

needs_sam = pytest.mark.skipif(not find_spec("transformers"), reason="needs the sam extra")


@pytest.fixture(scope="module")
def cup():
    """An image that is embedded once, and what lies on the spoon, the saucer and the table."""
    return encode(twigcut.load_model("sam"), PreparedImage(data.coffee())), {
        "spoon": (285, 355),
        "saucer": (300, 180),
        "table": (60, 540),
    }


@needs_sam
def test_a_click_or_a_box_takes_the_spoon_and_the_image_is_embedded_once(cup, monkeypatch):
    encoded, points = cup
    click = np.zeros(encoded.image.shape, int)
    click[points["spoon"]] = 2
    first = segment_encoded(encoded, Hints.of(encoded.image.shape, click)).mask
    monkeypatch.delattr(backbones, "embed")
    boxed = segment_encoded(
        encoded, Hints.of(encoded.image.shape, None, box=(320, 62, 428, 330))
    ).mask
    for mask in (first, boxed):
        assert [mask[point] for point in points.values()] == [True, False, False]
        assert 0.015 < mask.mean() < 0.05


@needs_sam
def test_torchs_thread_count_changes_nothing_and_is_left_alone(cup):
    import torch

    before, energies = torch.get_num_threads(), []
    for threads in (1, 3):
        torch.set_num_threads(threads)
        hints = Hints.of(cup[0].image.shape, None, box=(160, 10, 420, 310))
        energies.append(segment_encoded(cup[0], hints).energy)
        assert torch.get_num_threads() == threads
    torch.set_num_threads(before)
    assert energies[0] == energies[1]


@needs_sam
def test_the_networks_load_from_a_folder(tmp_path, monkeypatch):
    with backbones.running() as (_, *networks):
        pass
    monkeypatch.setenv("TWIGCUT_WEIGHTS", str(tmp_path))
    with pytest.raises(twigcut.FileError, match="TWIGCUT_WEIGHTS"), backbones.running():
        pass
    for network, name in zip(networks, ("sam2.1-hiera-tiny", "dinov2-small"), strict=True):
        network.save_pretrained(tmp_path / name)
    with backbones.running() as (_, sam, _):
        assert sam is not networks[0]
        assert (sam.no_memory_embedding == networks[0].no_memory_embedding).all()


@needs_sam
def test_autocast_changes_nothing_and_is_left_on(cup):
    import torch

    encoded, box = cup[0], (160, 10, 420, 310)
    expected = segment_encoded(encoded, Hints.of(encoded.image.shape, None, box=box))
    with torch.autocast("cpu", torch.bfloat16):
        result = twigcut.segment(data.coffee(), box=box, model="sam")
        assert torch.is_autocast_enabled("cpu")
    assert (result.mask == expected.mask).all()
    assert result.energy == expected.energy


@pytest.fixture
def hub():
    """A hub on this machine. It notes each request, and refuses it once `answers` is set."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.paths.append(self.path)
            server.answers.wait()
            self.send_error(404)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.answers = [], threading.Event()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.answers.set()
        server.shutdown()


def load_from(hub, call="running().__enter__()", **variables):
    code = f"from twigcut.models.sam import backbones; backbones.{call}"
    own = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "no_proxy": "*", **variables}
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in ("HF_HUB_OFFLINE", "TWIGCUT_WEIGHTS")
    }
    return subprocess.run(
        [sys.executable, "-c", code], env=inherited | own, capture_output=True, timeout=300
    )


@needs_sam
def test_cached_weights_load_without_a_word_to_a_hub_that_does_not_answer(hub):
    for name in backbones.REVISIONS:
        backbones._find_weights(name, None)
    assert load_from(hub).returncode == 0
    assert hub.paths == []


@needs_sam
def test_missing_weights_are_asked_for_at_their_revision(hub, tmp_path):
    hub.answers.set()
    assert load_from(hub, "_find_weights(backbones.SAM, None)", HF_HUB_CACHE=tmp_path).returncode
    revision = backbones.REVISIONS[backbones.SAM]
    assert f"/{backbones.SAM}/resolve/{revision}/config.json" in hub.paths


def test_without_the_extra_the_error_gives_the_install_command(beetle, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.setenv("TWIGCUT_WEIGHTS", "not loaded before")
    with pytest.raises(twigcut.TwigcutError, match=r'pip install "\.\[sam\]"'):
        twigcut.segment(beetle.image, beetle.seeds, model="sam")

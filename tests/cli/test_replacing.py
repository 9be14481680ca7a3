"""Every command writes into folders that hold a user's files, and those stay as they are."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import typer
from PIL import Image, PngImagePlugin

import twigcut
from tests.helpers import STORED
from twigcut import cli
from twigcut._web import server
from twigcut.batch import job
from twigcut.io import replacing
from twigcut.training.ssvm.oracle import ExampleOracle

IMAGE, SEEDS, MASK = (f"beetles/{part}/beetle0.png" for part in ("images", "seeds", "masks"))
ONE = f"segment {IMAGE} --seeds {SEEDS} --background blue --model paper"
TRAIN = "train beetles --model paper --loss hamming --regularizer 0.01 -o"

#: Commands that choose the names of files in the folder `target`, and may be run again.
INTO_FOLDERS = {
    "segment": [
        "segment beetles --model paper -o target",
        "segment beetles --model paper -o masks --overlay target",
    ],
    "demo": ["demo -o target"],
    "score": ["score beetles/masks beetles/masks --draw target"],
    "measure": ["measure beetles -o table.csv --draw target"],
    "study report": ["study report study --answers answers.csv -o target"],
}
#: Commands that need `target` to be new.
INTO_NEW_FOLDERS = {
    "export": [f"export beetles --format {kind} -o target" for kind in ("yolo", "cutout")],
    "import": ["import coco.json --images beetles/images -o target"],
    "study new": ["study new beetles one two -o target"],
}
#: Commands that end with the name of a single file, each with inputs that it might be.
ONTO_FILES = {
    "segment": [(f"{ONE} -o", IMAGE, SEEDS), (f"{ONE} -o m.png --overlay", IMAGE, SEEDS)],
    "train": [(TRAIN, MASK, "beetles/classes.txt", "beetles/twigcut-edits/project.json")],
    "evaluate": [("evaluate beetles --plot", IMAGE, MASK)],
    "score": [(f"score {MASK} one/beetle0.png --draw", MASK, "one/beetle0.png")],
    "measure": [("measure beetles -o", MASK, "beetles/classes.txt")],
    "export": [("export beetles --format coco -o", "beetles/twigcut-edits/records/a.json")],
}
#: Commands that write only into a store of their own.
SERVERS = {"edit": ["edit --no-browser --port 0"], "study serve": ["study serve study --port 0"]}


def cases(table):
    return [case for some in table.values() for case in some]


def files(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def retouch(path):
    """Change a pixel as a paint program does that keeps the text fields."""
    with Image.open(path) as image:
        notes = PngImagePlugin.PngInfo()
        for name, text in image.text.items():
            notes.add_text(name, text)
        image.paste(image.crop((40, 32, 42, 34)), (0, 0))
        image.putpixel((3, 3), 2)
        image.save(path, pnginfo=notes)


@pytest.fixture
def call(run, dataset):
    """Run a command line among two beetles, with all else that the commands read."""
    for path in dataset.rglob("beetle[23].png"):
        path.unlink()
    (dataset / "classes.txt").write_text("beetle\n")
    for method in ("one", "two"):
        shutil.copytree(dataset / "masks", method)
    Path("answers.csv").write_text("rater,image,one,two\na,beetle0,1,2\na,beetle1,2,1\n")

    def call(line):
        if " study " in line and not Path("study").exists():
            assert run("study", "new", "beetles", "one", "two", "-o", "study")[0] == 0
        if "coco.json" in line and not Path("coco.json").exists():
            assert run("export", "beetles", "--format", "coco", "-o", "coco.json")[0] == 0
        return run(*line.split())[::2]

    return call


def test_every_command_has_a_case():
    def names(group, prefix=""):
        for name, command in group.commands.items():
            is_group = hasattr(command, "commands")
            yield from names(command, f"{name} ") if is_group else [prefix + name]

    tables = INTO_FOLDERS, INTO_NEW_FOLDERS, ONTO_FILES, SERVERS
    assert set(names(typer.main.get_command(cli.app))) == set().union(*tables)


@pytest.mark.parametrize("line", cases(INTO_FOLDERS))
def test_only_unchanged_outputs_of_the_same_kind_are_replaced(call, line, monkeypatch):
    assert call(line)[0] == call(line)[0] == 0
    ours = {path: content for path, content in files("target").items() if path.name[0] != "."}
    assert ours

    def change(path):
        path.write_bytes(ours[path] + b"a note") if path.suffix != ".png" else retouch(path)

    def write_other_kind(path):
        replacing.write_drawing(Path("x.png"), Image.new("RGB", (80, 64)), replacing.Kind.PLOT)
        Path("x.png").replace(path)

    def write_truth(path):  # as the editor and `import` do
        twigcut.write_mask("x.png", np.eye(64, 80))
        Path("x.png").replace(path)

    monkeypatch.setattr(job, "segment", None)  # a refusal needs no work
    for path in ours:
        for spoil in (change, write_other_kind, write_truth, lambda p: p.write_text("my notes")):
            spoil(path)
            before = files()
            code, errors = call(line)
            is_kept = spoil is change and "Kept as they were retouched" in errors
            assert (code, path.name in errors, files()) == (0 if is_kept else 1, True, before)
        path.write_bytes(ours[path])


@pytest.mark.parametrize("line", cases(INTO_NEW_FOLDERS))
def test_a_folder_with_anything_in_it_is_not_new(call, line):
    assert call(line)[0] == 0
    before = files()
    code, errors = call(line)
    assert (code, "target exists" in errors, files()) == (1, True, before)


@pytest.mark.parametrize("case", cases(ONTO_FILES))
def test_a_named_file_is_never_an_input(call, case):
    line, *inputs = case
    for path in inputs:
        before = files()
        code, errors = call(f"{line} {path}")
        assert (code, path in errors, files()) == (1, True, before)


@pytest.mark.parametrize("line", cases(SERVERS))
def test_a_server_leaves_the_users_files(call, line, monkeypatch):
    monkeypatch.setattr(server, "serve", lambda *_: None)
    Path("twigcut-demo/editor").mkdir(parents=True)
    shutil.copy(IMAGE, "twigcut-demo/editor/camera.png")
    before = files()
    assert call(line)[0] == 0
    assert before.items() <= files().items()


def test_a_named_file_is_replaced(call):
    shutil.copy(IMAGE, "m.png")
    assert call(f"{ONE} -o m.png")[0] == 0
    assert twigcut.read_mask("m.png").max() == 1


def test_no_mask_is_added_to_a_folder_of_truths(call):
    assert call("import coco.json --images beetles/images -o target")[0] == 0
    Path("target/masks/beetle1.png").unlink()
    before = files()
    code, errors = call("segment beetles -o target/masks")
    assert (code, "target/masks/beetle0.png" in errors, files()) == (1, True, before)


def test_a_single_runs_mask_is_replaced_unless_it_was_retouched(call):
    for name in ("beetle0", "beetle1"):
        call(f"{ONE} -o target/{name}.png")
    retouch("target/beetle0.png")
    before = files("target")
    assert call("segment beetles --model paper -o target")[0] == 1
    assert [path.name for path, _ in before.items() - files("target").items()] == ["beetle1.png"]


def test_a_new_palette_is_a_change(tmp_path):
    values, palette, path = np.uint8([[0, 1, 2]]), np.uint8(np.eye(3) * 200), tmp_path / "a.png"
    texts = replacing.stamp(replacing.Kind.MASK, values, palette)
    for colours, state in ((palette, "UNCHANGED"), (palette[::-1], "RETOUCHED")):
        image = Image.fromarray(values)
        image.putpalette(colours.tobytes())
        replacing.write_picture(path, image, **texts)
        assert replacing.state_of(path, replacing.Kind.MASK).name == state


def test_outputs_with_stamps_of_version_2_are_known(run):
    shutil.copytree(STORED / "outputs-v2", "old")
    line = "segment old/images --seeds old/seeds --model paper -o old/out --overlay old/looks"
    retouch("old/looks/a.png")
    retouch("old/out/b.png")
    before = files()
    code, _, errors = run(*line.split())
    assert (code, "looks/a.png may be" in errors, "retouched: b.png" in errors) == (
        1,
        1,
        1,
    )
    assert {path.name for path, _ in before.items() - files().items()} == {"c.nii.gz", "c.tif"}
    shutil.copytree(STORED / "outputs-v2", "old", dirs_exist_ok=True)
    assert run(*line.split())[::2] == (0, "Wrote 3 of 3 masks to old/out")
    assert "3 of them in an earlier run" in run(*line.split())[2]


def test_an_output_with_no_stamp_is_named_with_what_to_do(run):
    Path("twigcut-demo").mkdir()
    for name in ("mask", "overlay"):  # as 0.4.0 left them
        twigcut.write_mask(f"twigcut-demo/camera-{name}.png", np.eye(8))
    code, _, errors = run("demo")
    assert code == 1
    for words in (
        "camera-mask.png",
        "camera-overlay.png",
        "delete or move them and run this again",
    ):
        assert words in errors


def test_a_report_with_no_receipts_is_set_aside(call):
    line = "study report study --answers answers.csv"
    call(line)
    Path("study", replacing.RECEIPTS).unlink()
    Path("study/report.csv").write_text("with my notes")
    assert call(line)[0] == 0
    assert Path("study/earlier-report/report.csv").read_text() == "with my notes"


def test_a_users_file_is_not_taken_for_a_checkpoint(call):
    Path("a.json.checkpoint").write_text("my notes")
    with closing(sqlite3.connect("b.json.checkpoint")) as database:
        database.execute("CREATE TABLE notes (text)")
    before = files()
    assert (call(f"{TRAIN} a.json")[0], call(f"{TRAIN} b.json")[0], files()) == (1, 1, before)


def test_an_interrupted_training_leaves_a_finished_model(call, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    twigcut.load_model("paper").save("good.json")
    good = Path("good.json").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(ExampleOracle, "predicted", interrupt)
        code, errors = call(f"{TRAIN} good.json")
    assert (code, "good-interrupted.json" in errors) == (130, True)
    assert "half trained" in call(f"{ONE} --model good-interrupted.json -o m.png")[1]
    with pytest.raises(twigcut.FileError, match="half trained"):
        twigcut.load_model("good-interrupted.json").save("good.json")
    assert Path("good.json").read_bytes() == good
    assert call(f"{TRAIN} good.json")[0] == 0  # from its own checkpoint
    assert json.loads(Path("good.json").read_bytes())["training"]["loss"].startswith("Hamming")

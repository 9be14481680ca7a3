"""A data set's list of classes."""

import json

import pytest

from twigcut.errors import FileError
from twigcut.io.classes import ClassList, LabelClass, read_classes, write_classes

LISTED = ClassList(
    classes=(
        LabelClass(number=300, name="leaf", source_id=0),
        LabelClass(number=7, name="background", colour="#00ff00", mask_colour="#400000"),
    ),
    ignore=255,
)


def names(root):
    return {each.number: each.name for each in read_classes(root).classes}


def test_a_list_reads_back_and_its_lines_rename_it(tmp_path):
    write_classes(tmp_path, LISTED)
    assert read_classes(tmp_path) == LISTED
    (tmp_path / "classes.txt").write_text("stem\nblade\nroot\n")
    assert names(tmp_path) == {7: "stem", 300: "blade", 301: "root"}
    assert read_classes(tmp_path).get(300).source_id == 0
    (tmp_path / "classes.txt").write_text("stem\n")
    with pytest.raises(FileError, match="names 1 classes"):
        read_classes(tmp_path)


@pytest.mark.parametrize(
    "first", ["", "_background_\n", "Background\n", "__ignore__\n_background_\n"]
)
def test_a_line_for_the_background_shifts_no_name(tmp_path, first):
    (tmp_path / "classes.txt").write_text(f"{first}root\nshoot\n")
    assert names(tmp_path) == {1: "root", 2: "shoot"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("listed", [["Blüte", "Käfer"], ["é"], ["a", "b"], ["µm²", "Größe – ø"]])  # noqa: RUF001
def test_names_from_windows(tmp_path, encoding, listed):
    (tmp_path / "classes.txt").write_bytes("\r\n".join(listed).encode(encoding))
    assert names(tmp_path) == dict(enumerate(listed, 1))


def test_the_editors_list_wins_also_as_its_first_release_kept_it(tmp_path):
    (tmp_path / "classes.txt").write_text("root\n")
    edits = tmp_path / "twigcut-edits"
    edits.mkdir()
    (edits / "project.json").write_text(
        json.dumps({"classes": [{"name": "a", "colour": "#ff0000"}]})
    )
    assert read_classes(tmp_path).classes == (LabelClass(number=1, name="a", colour="#ff0000"),)
    write_classes(edits, LISTED)
    assert read_classes(tmp_path).classes == (LabelClass(number=1, name="root"), *LISTED.classes)


def test_a_new_colour_moves_no_class():
    found = LISTED.with_mask_colours(["#0000ff", "#400000", "#00ff00"])
    assert {each.mask_colour: each.number for each in found.classes} == {
        "#400000": 7,
        "#0000ff": 300,
        "#00ff00": 301,
    }

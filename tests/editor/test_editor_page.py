"""The editor's page, in Chromium."""

import json
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import uvicorn
from PIL import Image, ImageCms

import twigcut
from tests.helpers import browser
from twigcut._web import server
from twigcut.editor import routes
from twigcut.editor.project import Project
from twigcut.training.networks import automatic

SIZE = 80, 64
BODY = (35, 32), (44, 32)


@pytest.fixture
def photos(dataset):
    return (dataset / "images").rename(dataset / "photos")


@contextmanager
def serving(folder, model="default"):
    """In a thread, which spares the seconds that a new process takes to start."""
    with server.listening(server.LOOPBACK, 0) as (listener, address):
        guard = routes.guarded(Project(folder), model, address, "token")
        config = uvicorn.Config(guard, log_config=None, lifespan="off", ws="none")
        running = uvicorn.Server(config)
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield address.link("token")
        finally:
            running.should_exit = True
            thread.join()


@pytest.fixture
def user(page, photos):
    with serving(photos) as url:
        yield browser.User(page, url)


def colour_at(user, x, y):
    """What the viewport shows at a pixel of the fitted image."""
    read = """([x, y]) => {
        const canvas = document.querySelector("#stage"), box = canvas.getBoundingClientRect();
        return [...canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data];
    }"""
    return np.array(user.page.evaluate(read, user.on_screen(x, y, SIZE))[:3])


def steps(photos, name="beetle0"):
    return json.loads((photos / "twigcut-edits" / "records" / f"{name}.json").read_text())["steps"]


def download(user, title):
    with user.page.expect_download() as waiting:
        user.page.get_by_role("button", name=title, exact=True).click()
    return np.asarray(Image.open(waiting.value.path()))


def test_draw_see_undo_reload_and_download(user, beetle):
    def is_tinted(x, y):
        return np.abs(colour_at(user, x, y) - plain[x, y]).max() > 30

    plain = {point: colour_at(user, *point) for point in [(42, 37), (4, 10)]}
    user.draw(*BODY, size=SIZE)
    assert [is_tinted(*point) for point in plain] == [True, False]
    user.press("Control+z")
    assert not is_tinted(42, 37)
    user.page.reload()
    user.settle()
    user.press("Control+Shift+z")
    assert is_tinted(42, 37)
    user.press("m")  # only the outline
    assert not is_tinted(42, 37)
    mask = download(user, "Mask")
    assert twigcut.score(beetle.truth, mask)["iou"] > 0.9
    assert download(user, "Cut-out")[32, 40].tolist() == [*beetle.image[32, 40], 255]


def test_zoomed_and_moved_a_click_hits_its_pixel(user, photos):
    mouse, (x, y) = user.page.mouse, user.on_screen(21, 17, SIZE)
    user.page.locator("#size").fill("1")
    mouse.move(x, y)
    for _ in range(3):
        mouse.wheel(0, -600)
    user.page.locator("#zoom", has_text="6400%").wait_for()
    mouse.down(button="middle")
    mouse.move(x + 100, y + 50)
    mouse.up(button="middle")
    mouse.click(x + 100 + 2 * 64, y + 50 - 64, button="right")
    user.settle()
    assert steps(photos) == [
        {"kind": "stroke", "tool": "background", "size": 1, "points": [[23, 16]]}
    ]


def test_a_finger_and_the_keys_paint_and_two_fingers_zoom(user, photos):
    page, (x, y) = user.page, user.on_screen(40, 32, SIZE)
    page.touchscreen.tap(x, y)
    user.settle()
    page.locator("#stage").focus()
    user.press("b", "p", "Shift+ArrowRight", "Shift+ArrowDown", "p")
    assert [(step["tool"], len(step["points"])) for step in steps(photos)] == [
        ("object", 1),
        ("background", 3),
    ]
    assert steps(photos)[0]["points"] == [[40, 32]]
    zoom, touch = page.locator("#zoom").inner_text(), page.context.new_cdp_session(page)
    for kind, gap in (("touchStart", 20), ("touchMove", 60), ("touchEnd", None)):
        points = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    user.settle()
    assert int(page.locator("#zoom").inner_text()[:-1]) > 2 * int(zoom[:-1])
    assert len(steps(photos)) == 2


def test_a_slow_mask_neither_holds_up_a_stroke_nor_outlasts_a_newer_one(user, photos):
    held, plain = [], colour_at(user, 42, 37)
    user.page.route("**/api/mask*", lambda route: held.append((route, route.fetch())), times=1)
    user.drag(BODY, SIZE)
    while not held:
        user.page.wait_for_timeout(20)
    user.page.keyboard.press("Control+z")
    user.page.locator('[data-do="redo"]:enabled').wait_for()
    held[0][0].fulfill(response=held[0][1])
    user.settle()
    assert (colour_at(user, 42, 37) == plain).all()


def test_many_labels_whose_names_stay_text(page, tmp_path, beetles):
    name, label = "<img src=x onerror=alert(1)> & é", "<b>=1+1</b>"
    Image.fromarray(np.hstack([each.image for each in beetles[:2]])).save(tmp_path / f"{name}.png")
    with serving(tmp_path) as url:
        user = browser.User(page, url)
        user.press("x")
        user.draw((6, 2), (74, 62), size=(160, 64))
        user.press("n")
        page.get_by_role("button", name="Add a class").click()
        page.get_by_label("Name of class 2").fill(label)
        user.press("Enter")
        user.draw((86, 2), (154, 62), size=(160, 64))
        user.press("n")
        page.reload()
        user.settle()
        assert page.locator("#objects span").all_inner_texts() == ["1 object", f"2 {label}"]
        assert (
            page.locator("#name").inner_text() == page.locator("#images .name").inner_text() == name
        )
        truth = np.hstack([beetles[0].truth, 2 * beetles[1].truth])
        assert twigcut.score(truth, download(user, "Mask"))["iou"] > 0.9


def test_training_reports_a_score_and_proposes_masks(user, beetles, monkeypatch):
    monkeypatch.setattr(automatic, "FEWEST_STEPS", 60)
    page = user.page
    for number in range(2):
        user.draw(*BODY, size=SIZE)
        page.keyboard.press("d")
        page.locator("#name", has_text=f"beetle{number + 1}").wait_for()
        user.settle()
    assert page.locator("#count").inner_text() == "2 of 4 done"
    page.get_by_role("button", name="Learn from the done images").click()
    page.locator("#draft-title", has_text="accepted").wait_for(timeout=90_000)
    report = page.locator("#report").inner_text()
    assert float(report.split("held-out image: ")[1][:4]) > 0.85
    assert "with your strokes" in report
    assert page.locator("#images .badge").all_inner_texts() == ["proposed"] * 2 + ["✓ done"] * 2
    assert "learned-01" in page.locator("#model").inner_text()
    truth = beetles[int(page.locator("#name").inner_text()[-1])].truth
    assert twigcut.score(truth, download(user, "Mask"))["iou"] > 0.9


def test_strokes_outlive_a_lost_server(page, photos):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with browser.server(photos, port=port) as (_, url):
        user = browser.User(page, url)
    user.drag(BODY, SIZE)
    page.get_by_role("alert").get_by_text("does not answer").wait_for()
    assert page.locator("#saving").inner_text() == "Not saved yet"
    page.on("dialog", lambda dialog: dialog.accept())
    with browser.server(photos, port=port) as (_, url):
        browser.User(page, url)
    assert len(steps(photos)) == 1


def test_a_folder_that_cannot_be_written_says_so_and_catches_up(user, photos):
    (photos / "twigcut-edits/records").write_text("in the way")
    user.drag(BODY, SIZE)
    user.page.get_by_role("alert").get_by_text("cannot").wait_for()
    (photos / "twigcut-edits/records").unlink()
    user.settle()
    assert len(steps(photos)) == 1
    assert not user.page.get_by_role("alert").is_visible()


def test_a_second_tab_is_told(user, photos):
    other = browser.User(user.page.context.new_page(), user.page.url)
    for each in (user, other):
        each.draw(*BODY, size=SIZE)
    assert "another tab" in other.page.get_by_role("alert").inner_text()
    assert len(steps(photos)) == 2


def test_with_no_argument_it_opens_the_sample_and_takes_more_images(page, photos, tmp_path):
    with browser.server(cwd=tmp_path) as (_, url):
        user = browser.User(page, url)
        assert page.locator("#name").inner_text() == "camera"
        page.locator("#brightness").fill("-2")
        drop = """(bytes) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([new Uint8Array(bytes)], "mine.png"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }"""
        page.evaluate(drop, list((photos / "beetle0.png").read_bytes()))
        page.locator("#name", has_text="mine").wait_for()
        user.settle()
        assert 0 < colour_at(user, 4, 10).max() < 70  # the display's settings carry over
        unnamed = """all => all.filter((e) => !(
            e.ariaLabel || e.innerText || e.labels?.length || e.getAttribute("aria-labelledby")
        )).length"""
        assert page.locator("button:visible, input:visible, select").evaluate_all(unnamed) == 0


def test_a_damaged_image_is_named_and_keeps_no_other_from_being_added(page, photos):
    content = (photos / "beetle0.png").read_bytes()
    (photos / "beetle0.png").write_bytes(content[:100])
    with serving(photos) as url:
        page.goto(url)
        page.get_by_role("alert").filter(has_text="damaged").wait_for()
        files = [("notes.png", b"text"), ("mine.png", content)]
        page.locator("#files").set_input_files(
            [{"name": name, "mimeType": "image/png", "buffer": data} for name, data in files]
        )
        page.locator("#name", has_text="mine").wait_for()
        page.get_by_role("alert").filter(has_text="notes.png").wait_for()


def test_an_image_is_shown_in_the_colours_of_its_profile(page, photos):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    image = Image.new("RGB", SIZE, (200, 0, 0))
    image.paste((255, 255, 255), (0, 0, 20, 20))
    image.save(photos / "a.png", icc_profile=swapped)
    with serving(photos / "a.png") as url:
        assert colour_at(browser.User(page, url), 40, 30) == pytest.approx([0, 0, 200], abs=4)


def test_a_half_trained_model_is_called_so(page, photos, tmp_path):
    half = twigcut.load_model("paper").model_copy(update={"training": {"interrupted": True}})
    half.save(tmp_path / "half.json")
    with serving(photos, str(tmp_path / "half.json")) as url:
        browser.User(page, url)
        page.get_by_text("half trained").wait_for()
        page.locator("#model").select_option("paper")
        page.get_by_text("half trained").wait_for(state="hidden")

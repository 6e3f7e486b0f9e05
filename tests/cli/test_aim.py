"""`doorsight aim` and doctor's camera check, on a corridor that two people cross rightwards and one leftwards."""

import shutil
import tomllib
from datetime import UTC

import pytest
from playwright.sync_api import sync_playwright

from cli.doctor import aim
from cli.site import load_site
from edge.video.placement import check_camera
from protocol.errors import InputError
from tests.edge.video.figures import across, frames, with_bodies
from tests.edge.video.footage import STEM, camera, write

NAME = "</title><b>front"
CAMERA = f'[[camera]]\nname = "{NAME}"\nzone = "front"\nsource = "{STEM}.mp4"\ncapture = "always"\n'
SITE = f'timezone = "UTC"\nmodels = "builtin"\n[privacy]\nlearn = "everyone"\n{CAMERA}'
MIDDLE = ((0.5, 0), (0.5, 1))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    figures = [across(1), across(2.5, 1), across(7, 2, rightwards=False)]
    return write(tmp_path_factory.mktemp("corridor") / f"{STEM}.mp4", frames(figures, 14))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"line": MIDDLE, "entry": "right"}, None),
        ({"line": ((0.5, 0), (0.5, 0.3)), "entry": "right"}, "Nobody crossed `line`"),
        ({"mask": (((0, 0), (1, 0), (1, 0.9), (0, 0.9)),)}, "`mask` hides 3 of the 3"),
        ({"mask": (((0.3, 0), (1, 0), (1, 1), (0.3, 1)),), "line": MIDDLE, "entry": "right"}, "Nobody crossed `line`"),
    ],
    ids=["good", "line misses", "mask covers the door", "mask covers the line"],
)
def test_doctor_blames_the_mask_or_the_line(clip, settings, advice):
    findings = check_camera(camera(clip, **settings), UTC, with_bodies(), seconds=600)
    faults = [each.text for each in findings if not each.ok and "showed no face" not in each.text]
    assert [advice in text and "doorsight aim" in text for text in faults] == [True] * bool(advice)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_what_is_drawn_on_the_page_is_toml_that_the_site_takes(clip, monkeypatch):
    config, out = clip.with_name("site.toml"), clip.with_name("aim.html")
    config.write_text(SITE)
    monkeypatch.setattr(aim, "load_models", lambda _: with_bodies())
    assert aim.write_aim_page(config, None, out, 600, None) == 3
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: faults.append(request.url) if request.url.startswith("http") else None)
        page.goto(out.as_uri())
        box = page.locator("svg").bounding_box()

        def click(*points):
            for x, y in points:
                page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])

        click((0.5, 0.6), (0.5, 0.995))
        page.click("#draw-mask")
        click((0.1, 0.1), (0.3, 0.1), (0.2, 0.3))
        assert (page.inner_text("h1"), faults) == (f"Aim {NAME}", [])
        assert "inwards: 2" in page.inner_text("#count")
        page.select_option("#entry", "left")
        assert "inwards: 1" in page.inner_text("#count")
        toml = page.input_value("#toml")
    mask = [[[0.1, 0.1], [0.3, 0.1], [0.2, 0.3]]]
    assert tomllib.loads(toml) == {"line": [[0.5, 0.6], [0.5, 1]], "entry": "left", "mask": mask}
    config.write_text(SITE + toml)
    assert load_site(config).cameras[0].line == ((0.5, 0.6), (0.5, 1))


def test_with_several_cameras_one_must_be_named(clip, tmp_path):
    (config := tmp_path / "site.toml").write_text(SITE + CAMERA.replace(NAME, "back"))
    with pytest.raises(InputError, match=r"--camera: .*front, back"):
        aim.write_aim_page(config, None, tmp_path / "aim.html", 1, None)

import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

from central.export.manager import manager_page
from tests.central.test_manager_report import DAY, NOW_S, state, swipe
from tests.central.world import POLICY, START_S


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_fullest_report_prints_on_two_pages_and_fits_a_phone(db):
    advice = "Move the camera nearer, to face height, and light the doorway from the front. " * 6
    for number in range(70):
        zone = f"Building {number}, the north stairwell, beside the goods lift on the ground floor"
        swipe(db, START_S - 90 * 86_400, START_S, zone=zone)
        state(db, zone, "blind", START_S, START_S + 60)
        db.execute(
            """INSERT INTO doors (zone, delay_s, spread_s, passages, trusted, caught, advice)
               VALUES (?, 0, 0, 0, 1, 1, ?)""",
            (zone, f"{advice}{number}"),
        )
        db.execute(
            """INSERT INTO alert_outcomes (hour, zone, kind, severity, status, response_s)
               VALUES (?, ?, ?, 'high', 'confirmed', 9)""",
            (START_S // 3600, zone, ("wrong-face", "tailgate", "unbadged")[number % 3]),
        )
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_content(manager_page(db, POLICY, DAY, DAY, NOW_S))
        assert page.locator(".doors tr").last.inner_text().startswith("21 other doors")
        assert [len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) for paper in ("A4", "Letter")] == [2, 2]
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360

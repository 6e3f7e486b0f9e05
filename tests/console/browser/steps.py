"""What a person does in the browser."""

import zipfile

from playwright.sync_api import expect


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True).first


def click(scope, name):
    button(scope, name).click()


def follow(scope, name):
    scope.get_by_role("link", name=name).first.click()


def double_click(page, name):
    """The second click comes once the page has answered the first, which is what made a double click harmful."""
    button(page, name).scroll_into_view_if_needed()
    box = button(page, name).bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.locator("[aria-busy]")).to_have_count(0)


def worked_in(page, office):
    """Where rebuilds are delayed, the page says so until central has made one, and then shows the result."""
    if office.delayed:
        expect(page.locator("#pending")).to_be_visible()
        office.catch_up()
    expect(page.locator("#pending, [aria-busy]")).to_have_count(0)


def download(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.suggested_filename, started.value.path()


def open_alone(page, archive, name):
    """Show one page of a ZIP file with none of the files beside it."""
    page.goto("about:blank")
    page.set_content(zipfile.ZipFile(archive).read(name).decode())


def shown(day):
    return f"{day:%a} {day.day} {day:%b %Y}"

"""Live desktops in a real browser."""

import json
import re
import subprocess

from playwright.sync_api import expect

from osw.tree import listed
from osw.viewer import serve_in_background
from tests.support.tasks import MARK, MOUSEPAD, write_tasks
from tests.support.waiting import eventually


def on_page(canvas, x, y):
    box = canvas.bounding_box()
    return box["x"] + x * box["width"] / 1920, box["y"] + y * box["height"] / 1080


def test_a_person_solves_a_task_by_mouse_and_keyboard(ctl, client, page, tmp_path):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = ["run", write_tasks(tmp_path / "tasks", "a", config=MOUSEPAD), "--agent", "human", "--json"]
    with ctl.start(*command, "--out", tmp_path / "out", **pipes) as runner:
        try:
            page.goto(next(found[0] for line in runner.stderr if (found := re.search(r"http://\S+", line))))
            canvas = page.locator(".stage canvas.ready")
            expect(page.locator(".instruction")).to_contain_text("Write done")
            desktop = client.desktop(page.locator("h1").inner_text())

            def centre(name):
                box = eventually(lambda: [n.box for n in listed(desktop.tree()) if n.name.strip() == name])[0]
                return on_page(canvas, box.x + box.width / 2, box.y + box.height / 2)

            canvas.click()
            page.keyboard.press("Control+a")
            page.keyboard.type("donX")
            page.keyboard.press("Backspace")
            page.keyboard.type("e")
            page.mouse.move(*centre("File"))
            expect(page.locator(".outline")).to_have_text("menu: File")
            page.mouse.click(*centre("File"))
            page.mouse.click(*centre("Save"))
            eventually(lambda: desktop.read(MARK) == b"done")
            (episode,) = json.loads(runner.communicate("\n")[0])["episodes"]
        finally:
            runner.terminate()
    assert episode["score"] == 1


def test_every_desktop_is_shown_and_an_agents_cannot_be_disturbed(client, desktop, page):
    with client.lease() as second, serve_in_background(client) as url:
        desktop.info(), second.info()
        page.goto(url)
        expect(page.locator(".desktop canvas.ready")).to_have_count(len(client.status().desktops))
        page.locator(".desktop", has=page.get_by_text(second.name, exact=True)).click()
        page.locator(".stage canvas.ready").click()
        page.keyboard.type("x")
        expect(page.get_by_role("alert")).to_contain_text("is leased by")
        page.goto("about:blank")

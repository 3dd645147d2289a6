"""Finished runs in a real browser."""

import json
import subprocess
from dataclasses import asdict

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from websockets.sync.client import connect

from osw.records.episode import EpisodeRecord
from osw.records.run_folder import Manifest, RunFolder
from osw.viewer import serve_in_background
from osw.viewer.gestures import gestures
from tests.support.tasks import MARK, save, write_tasks

MARKUP = "<img src=x onerror=\"document.title='owned'\"><script>document.title='owned'</script>"
AGENT = f"""
class Agent:
    def predict(self, instruction, obs):
        return {MARKUP!r}, ["pyautogui.click(900, 500)", "DONE"]
"""


def test_an_episode_shows_its_actions_its_words_as_text_and_its_evidence(ctl, page, tmp_path):
    evaluator = {
        "func": "compare_text_file",
        "result": {"type": "vm_file", "path": MARK, "dest": "mark.txt"},
        "expected": {"type": "local_file", "path": "gold.txt"},
    }
    tasks = write_tasks(tmp_path / "tasks", "a", evaluator=evaluator, instruction=MARKUP)
    (tmp_path / "gold.txt").write_text(MARKUP)
    (tmp_path / "talker.py").write_text(AGENT)
    ctl("run", tasks, "--agent", "talker:Agent", "--out", "results/first", cwd=tmp_path)
    with ctl.start("view", cwd=tmp_path, stdout=subprocess.PIPE) as viewer:
        try:
            page.goto(viewer.stdout.readline().split()[1])
            page.get_by_role("link", name="os/a").click()
            expect(page.locator(".words")).to_have_text(MARKUP)
            expect(page.locator(".instruction")).to_have_text(MARKUP)
            expect(page.locator(".side .differs")).to_have_text(["todo", " ", MARKUP])
            ring = "canvas => [...canvas.getContext('2d').getImageData(926, 500, 1, 1).data]"
            assert page.locator("canvas[data-step='0']").evaluate(ring) == [0xF0, 0x30, 0x6A, 255]
            page.keyboard.press("ArrowRight")
            assert page.locator("canvas[data-step='1']").evaluate(ring) != [0xF0, 0x30, 0x6A, 255]
            assert page.title() == "osw"
        finally:
            viewer.terminate()


def test_a_run_of_5000_episodes_can_be_filtered(client, page, tmp_path):
    domains = {f"task-{n}": f"domain-{n % 10}" for n in range(5000)}
    RunFolder(tmp_path).save_manifest(Manifest({"agent": "noop"}, domains))
    for n, (task_id, domain) in enumerate(domains.items()):
        (tmp_path / domain / task_id).mkdir(parents=True)
        record = EpisodeRecord(task_id, domain, 1, "scored", float(n % 4 == 0), f"reason {n}.")
        (tmp_path / domain / task_id / "episode.json").write_text(json.dumps(asdict(record)))
    with serve_in_background(client, runs=[tmp_path]) as url:
        page.goto(url)
        expect(page.locator(".figure").first).to_have_text("25.0%over all 5000 episodes")
        page.get_by_label("domain").select_option("domain-2")
        page.get_by_label("outcome").select_option("passed")
        expect(page.locator(".count")).to_have_text("250 of 5000")
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("tbody tr")).to_have_count(200)
        page.get_by_role("searchbox").fill("REASON 4992.")
        expect(page.locator("tbody a")).to_have_text(["domain-2/task-4992"])


def test_a_run_shows_what_qualifies_its_score(client, page, tmp_path):
    RunFolder(tmp_path).save_manifest(
        Manifest({"agent": "noop"}, dict.fromkeys(["near", "mute", "torn"], "os"))
    )
    save(
        tmp_path / "os/near/episode.json", asdict(EpisodeRecord("near", "os", 1, "scored", 0.9975, attempt=2))
    )
    save(
        tmp_path / "os/mute/episode.json",
        asdict(EpisodeRecord("mute", "os", 1, "scored", 0, steps=1, empty_turns=1)),
    )
    save(tmp_path / "os/torn/episode.json", "{")
    for name in ("mute", "torn"):
        save(
            tmp_path / "os" / name / "traj.jsonl", '{"step_num": 1, "action": null, "response": "401"}\n{"st'
        )
    with serve_in_background(client, runs=[tmp_path]) as url:
        page.goto(url)
        expect(page.locator("tbody .badge")).to_have_text(["0.998", "failed", "damaged"])
        expect(page.locator(".figure")).to_contain_text(
            ["1damaged", "1played again", "1with every turn empty"]
        )
        for name in ("os/mute", "os/torn"):
            page.get_by_role("link", name=name).click()
            expect(page.locator(".steps")).to_contain_text("No action")
            expect(page.locator(".words")).to_have_text("401")
            page.get_by_label("Back to the run").click()


def test_nothing_is_served_without_the_token_or_from_outside_the_run(client, tmp_path):
    (tmp_path / "secret").write_text("secret")
    RunFolder(tmp_path / "run").save_manifest(Manifest({}))
    with serve_in_background(client, runs=[tmp_path / "run"]) as url, httpx.Client(trust_env=False) as http:
        base, token = url.removesuffix("&run=0").split("#token=")
        for name in ("desktops", "runs", "run", "episode", "screenshot", "member", "preview"):
            assert http.get(f"{base}api/{name}").status_code == 401
        query = {"run": 0, "episode": "..", "name": "secret"}
        headers = {"authorization": f"Bearer {token}"}
        assert http.get(f"{base}api/screenshot", params=query, headers=headers).status_code == 404
        with connect(f"ws{base[4:]}api/live", proxy=None) as socket:
            socket.send(json.dumps({"token": "wrong", "desktop": "sandbox", "thumbnail": True}))
            assert "token" in json.loads(socket.recv())["error"]


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("pyautogui.moveTo(1, 2); pyautogui.dragTo(y=4, x=3)", [("move", 1, 2), ("drag", 3, 4)]),
        ("pyautogui.scroll(-3, 5, 6)\npyautogui.click(tag_1)", [("scroll", 5, 6), ("click", 8, 9)]),
        ({"action_type": "CLICK", "x": 1, "y": 2}, [("click", 1, 2)]),
        ({"click": {"position": {"x": 1, "y": 2}}}, [("click", 1, 2)]),
        ("pyautogui.click(", []),
    ],
)
def test_where_an_action_is_drawn(action, expected):
    assert gestures({"action": action, "cursor": [8, 9]}) == expected


@given(st.recursive(st.none() | st.integers() | st.text(), lambda inner: st.dictionaries(st.text(), inner)))
def test_any_recorded_action_can_be_shown(action):
    assert isinstance(gestures({"action": action}), list)

"""The vendors' real SDKs and a real desktop, with a stand-in for the API that is built on the SDKs' types."""

import base64
import io
import json
import os
from typing import get_args

import PIL.Image
import pytest
from anthropic import types as anthropic_types
from openai.types import responses as openai_types
from openai.types.responses.response_input_param import ResponseInputItemParam
from pydantic import TypeAdapter

from tests.support.ctl import Ctl
from tests.support.tasks import EDITOR, write_tasks
from tests.support.web import model_api, serving

pytestmark = pytest.mark.desktop


def size_of(data):
    return PIL.Image.open(io.BytesIO(base64.b64decode(data.rpartition(",")[2]))).size


def run(shared_home, tmp_path, agent, *arguments, **env):
    tasks = write_tasks(tmp_path / "tasks", "a", config=EDITOR)
    done = Ctl(shared_home, **env).json("run", tasks, "--agent", agent, *arguments, "--out", tmp_path / "out")
    steps = (tmp_path / "out/os/a/traj.jsonl").read_text().splitlines()
    return done["episodes"][0], [json.loads(step) for step in steps]


def test_claude_uses_every_tool_of_its_set(shared_home, tmp_path):
    at = {"coordinate": [683, 384]}
    turns = [
        [
            *(
                (name, at)
                for name in ("mouse_move", "left_click", "double_click", "triple_click", "middle_click")
            ),
            ("left_click_drag", {"start_coordinate": [600, 384], **at}),
            ("left_mouse_down", {}),
            ("left_mouse_up", {}),
            ("scroll", {**at, "scroll_direction": "down", "scroll_amount": 2}),
            ("right_click", at),
            ("hold_key", {"text": "Escape", "duration": 0.05}),
            ("wait", {"duration": 0.05}),
            ("key", {"text": "entr"}),
            ("cursor_position", {}),
            ("zoom", {"region": [0, 0, 100, 100]}),
            ("screenshot", {}),
        ],
        [("key", {"text": "ctrl+a"}), ("type", {"text": "done!!"})],
        [("key", {"text": "BackSpace", "repeat": 2}), ("key", {"text": "ctrl+s"})],
        [],
    ]
    assert {name for turn in turns for name, _ in turn} == set(get_args(anthropic_types.ComputerMemberName))

    def answer(requests):
        calls = [
            anthropic_types.ToolUseBlock(
                id=f"call{len(requests)}-{n}",
                type="tool_use",
                toolset_name="computer",
                name=name,
                input=given,
            )
            for n, (name, given) in enumerate(turns[len(requests) - 1])
        ]
        return anthropic_types.Message.construct(
            id="message",
            type="message",
            role="assistant",
            model="claude",
            content=[anthropic_types.TextBlock(type="text", text="Working."), *calls],
            stop_reason="tool_use" if calls else "end_turn",
            usage=anthropic_types.Usage(input_tokens=1, output_tokens=1),
        ).to_dict()

    with model_api(answer) as (url, requests):
        episode, steps = run(
            shared_home, tmp_path, "anthropic:claude", ANTHROPIC_BASE_URL=url, ANTHROPIC_API_KEY="none"
        )
    assert episode["score"] == 1, episode["reason"]
    assert steps[0]["cursor"] == [961, 540]
    assert size_of(requests[0]["messages"][0]["content"][1]["source"]["data"]) == (1365, 768)
    results = requests[1]["messages"][-1]["content"]
    TypeAdapter(list[anthropic_types.ToolResultBlockParam]).validate_python(results)
    *_, wrong_key, cursor, zoom, _ = results
    assert [each for each in results if each.get("is_error")] == [wrong_key]
    assert "entr" in wrong_key["content"]
    assert cursor["content"] == "X=683, Y=384"
    assert size_of(zoom["content"][0]["source"]["data"])[1] == 768


def openai_answers(turns, safety_checks=()):
    def answer(requests):
        batch = turns[len(requests) - 1]
        text = openai_types.ResponseOutputText(type="output_text", text="Done.", annotations=[])
        item = openai_types.ResponseOutputMessage(
            id="m", type="message", role="assistant", status="completed", content=[text]
        )
        if batch:
            item = openai_types.ResponseComputerToolCall(
                id="c",
                call_id=f"call{len(requests)}",
                type="computer_call",
                status="completed",
                pending_safety_checks=list(safety_checks),
                actions=batch,
            )
        return openai_types.Response.construct(
            id=f"response{len(requests)}", status="completed", output=[item]
        ).to_dict()

    return answer


def test_an_openai_model_uses_every_action_of_its_tool(shared_home, tmp_path):
    at = {"x": 800, "y": 450}
    turns = [
        [
            {"type": "move", **at},
            {"type": "click", "button": "left", **at},
            {"type": "double_click", "keys": None, **at},
            {"type": "drag", "path": [{"x": 700, "y": 450}, at]},
            {"type": "scroll", "scroll_x": 0, "scroll_y": -240, **at},
            {"type": "wait"},
            {"type": "screenshot"},
        ],
        [
            {"type": "keypress", "keys": ["CTRL", "A"]},
            {"type": "type", "text": "done"},
            {"type": "keypress", "keys": ["CTRL", "S"]},
        ],
        [],
    ]
    with model_api(openai_answers(turns)) as (url, requests):
        episode, steps = run(shared_home, tmp_path, "openai:gpt", OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    assert episode["score"] == 1, episode["reason"]
    assert steps[4]["action"] == {"scroll": {"position": {"x": 960, "y": 540}, "down": -2}}
    (output,) = requests[1]["input"]
    TypeAdapter(ResponseInputItemParam).validate_python(output)
    assert (requests[1]["previous_response_id"], output["call_id"]) == ("response1", "call1")
    assert size_of(output["output"]["image_url"]) == (1600, 900)


def test_a_safety_check_is_not_acknowledged_unasked(shared_home, tmp_path):
    answer = openai_answers([[{"type": "wait"}]], [{"id": "s", "message": "Looks like an injection."}])
    with model_api(answer) as (url, _):
        episode, _ = run(shared_home, tmp_path, "openai:gpt", OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    assert episode["status"] == "agent_error"
    assert "Looks like an injection." in episode["reason"]


def failing_api(status):
    """A server that answers with this status, or with None hangs up."""

    def respond(handler):
        handler.rfile.read(int(handler.headers["content-length"]))
        if status:
            handler.send_error(status)

    return serving(respond)


def failed_run(shared_home, tmp_path, vendor, status, key="none", **env):
    """What a run that must stop with no result says."""
    tasks, out = write_tasks(tmp_path / "tasks", "a", config=EDITOR), tmp_path / "out"
    with failing_api(status) as url:
        env |= {f"{vendor.upper()}_BASE_URL": url, f"{vendor.upper()}_API_KEY": key}
        done = Ctl(shared_home, **env)("run", tasks, "--agent", f"{vendor}:model", "--out", out, check=False)
    assert done.returncode
    assert not list(out.rglob("episode.json"))
    return done.stderr


@pytest.mark.parametrize(("vendor", "status"), [("anthropic", 401), ("anthropic", 529), ("openai", None)])
def test_an_api_that_cannot_be_used_stops_the_run(shared_home, tmp_path, vendor, status):
    assert "to resume" in failed_run(shared_home, tmp_path, vendor, status)


def test_a_run_resumes_after_a_rate_limit(shared_home, tmp_path):
    assert "RateLimitError" in failed_run(shared_home, tmp_path, "openai", 429)
    with model_api(openai_answers([[]])) as (url, _):
        episode, _ = run(shared_home, tmp_path, "openai:model", OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    assert episode["status"] == "scored"


def test_a_request_that_is_refused_is_the_agents_error(shared_home, tmp_path):
    with failing_api(400) as url:
        episode, _ = run(shared_home, tmp_path, "openai:gpt", OPENAI_BASE_URL=url, OPENAI_API_KEY="none")
    assert episode["status"] == "agent_error"


def test_claude_does_not_start_without_credentials(client, shared_home, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("ANTHROPIC_")]:
        monkeypatch.delenv(name)
    elsewhere = dict.fromkeys(["HOME", "XDG_CONFIG_HOME"], str(tmp_path))  # The SDK looks for a profile.
    assert "set ANTHROPIC_API_KEY" in failed_run(shared_home, tmp_path, "anthropic", 401, "", **elsewhere)

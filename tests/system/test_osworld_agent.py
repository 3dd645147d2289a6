"""OSWorld's own PromptAgent, unmodified, installed beside osw, with a stand-in for its model's API."""

import json
import re
import sys
from functools import partial

import pytest

from tests.support import ROOT, processes
from tests.support.packages import PINS, uv
from tests.support.tasks import MOUSEPAD, write_tasks
from tests.support.web import model_api

pytestmark = pytest.mark.skipif(
    sys.version_info >= (3, 14), reason="the agent needs protobuf 5, which osw accepts up to Python 3.13"
)

# tiktoken would download GPT-4's vocabulary, which the agent uses only to cut a long tree short.
OFFLINE_VOCABULARY = """
import tiktoken, tiktoken.registry
tiktoken.registry.ENCODINGS["cl100k_base"] = tiktoken.Encoding(
    "bytes", pat_str=r"\\S+|\\s+", mergeable_ranks={bytes([n]): n for n in range(256)}, special_tokens={}
)
"""
LOOP = """
import json, sys
from mm_agents.agent import PromptAgent
from osw import DesktopEnv

agent = PromptAgent(model="gpt-4o", action_space="pyautogui", observation_type="screenshot_a11y_tree")
env = DesktopEnv(action_space=agent.action_space)
agent.reset()
task = json.load(open(sys.argv[1]))
obs, done = env.reset(task_config=task), False
while not done:
    response, actions = agent.predict(task["instruction"], obs)
    for action in actions:
        obs, reward, done, info = env.step(action, 0)
print(env.evaluate())
env.close()
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("osworld")
    uv("venv", "--python", sys.executable, folder)
    pins = ["--requirements", PINS / "osworld-agent.txt", "--build-constraints", PINS / "build.txt"]
    for wanted in ([ROOT, *pins], ["--no-deps", "desktop-env==1.0.2"]):
        uv("pip", "install", "--python", folder, *wanted)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "offline_vocabulary.py").write_text(OFFLINE_VOCABULARY)
    (packages / "offline_vocabulary.pth").write_text("import offline_vocabulary\n")
    return folder / "bin"


def model(requests):
    """Types, then saves through the File menu, at the places that the prompt's table gives."""
    parts = {part["type"]: part for part in requests[-1]["messages"][-1]["content"]}
    assert parts["image_url"]["image_url"]["url"].startswith("data:image/png;base64,")

    def click(role, name):
        row = re.search(
            rf"^{role}\t{name}\s*\t.*\((\d+), (\d+)\)\t\((\d+), (\d+)\)$", parts["text"]["text"], re.MULTILINE
        )
        x, y, width, height = map(int, row.groups())
        return f"pyautogui.click({x + width // 2}, {y + height // 2})"

    code = [
        lambda: "pyautogui.hotkey('ctrl', 'a')\npyautogui.write('done')",
        lambda: click("menu", "File"),
        lambda: click("menu-item", "Save"),
        lambda: "DONE",
    ][(len(requests) - 1) % 4]()
    return {
        "choices": [{"message": {"content": "```DONE```" if code == "DONE" else f"```python\n{code}\n```"}}]
    }


@pytest.mark.network
def test_it_completes_a_task_under_the_runner_and_in_its_own_loop(ctl, programs, tmp_path):
    tasks = write_tasks(tmp_path / "tasks", "a", config=MOUSEPAD)
    ctl("env")
    with model_api(model) as (url, requests):
        env = ctl.env | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "none", "NO_PROXY": "127.0.0.1"}
        run = partial(processes.run, env=env, cwd=tmp_path)
        agent = [
            "--agent",
            "mm_agents.agent:PromptAgent",
            "--agent-arg",
            "model=gpt-4o",
            "--agent-arg",
            "action_space=pyautogui",
        ]
        (episode,) = json.loads(run(programs / "osw-ctl", "run", tasks, *agent, "--json"))["episodes"]
        assert (episode["score"], episode["steps"]) == (1, 4), episode["reason"]
        assert run(programs / "python", "-c", LOOP, tasks / "os" / "a.json").endswith("1.0\n")
    assert len(requests) == 8

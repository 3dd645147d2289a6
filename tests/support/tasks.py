"""Small tasks that need no application, and so run in a moment."""

import json

import osw

MARK = "/home/user/mark.txt"
# A `config` that opens the file in a text editor.
EDITOR = [
    {"type": "execute", "parameters": {"command": f"printf todo > {MARK}", "shell": True}},
    {"type": "open", "parameters": {"path": MARK}},
]


def mark_task(task_id="mark", **changes):
    """Scores 1 if ~/mark.txt says "done"."""
    return {
        "id": task_id,
        "instruction": f"Write done to mark.txt ({task_id}).",
        "config": [{"type": "execute", "parameters": {"command": f"echo todo > {MARK}", "shell": True}}],
        "evaluator": {
            "func": "exact_match",
            "result": {"type": "vm_command_line", "command": ["cat", MARK]},
            "expected": {"type": "rule", "rules": {"expected": "done"}},
        },
        **changes,
    }


SOLVE = f"open({MARK!r}, 'w').write('done')"


def load(**changes):
    return osw.load_task(mark_task(**changes))


def write_tasks(folder, *task_ids, domain="os", **changes):
    """Write the tasks and their solutions, and return their folder."""
    (folder / domain).mkdir(parents=True, exist_ok=True)
    for task_id in task_ids:
        (folder / domain / f"{task_id}.json").write_text(json.dumps(mark_task(task_id, **changes)))
        (folder / domain / f"{task_id}.solution").write_text(SOLVE)
    return folder

"""Short ways to write tasks, and small ones that need no application and so run in a moment."""

import json

import osw

MARK = "/home/user/mark.txt"
SOLVE = f"open({MARK!r}, 'w').write('done')"


def step(kind, **parameters):
    return {"type": kind, "parameters": parameters}


def shell(line, **parameters):
    return step("execute", command=line, shell=True, **parameters)


def output_of(line):
    return {"type": "vm_command_line", "command": line, "shell": True}


def rule(**rules):
    return {"type": "rule", "rules": rules}


def make_task(*config, id="a-task", **evaluator):
    """By default it wants the word `done` in ~/answer."""
    if "func" not in evaluator:
        check = {"func": "exact_match", "result": output_of("cat answer"), "expected": rule(expected="done")}
        evaluator = {**check, **evaluator}
    return {"id": id, "instruction": "Do it.", "config": list(config), "evaluator": evaluator}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))
    return path


# A `config` that opens the file in a text editor, which saves exactly what is typed.
NO_FINAL_NEWLINE = "gsettings set org.gnome.gedit.preferences.editor ensure-trailing-newline false"
EDITOR = [shell(f"printf todo > {MARK}; {NO_FINAL_NEWLINE}"), step("open", path=MARK)]
# The same in an editor that has a menu bar.
MOUSEPAD = [shell(f"printf todo > {MARK}"), step("launch", command=["mousepad", MARK])]


def mark_task(task_id="mark", **changes):
    """Scores 1 if ~/mark.txt says "done"."""
    result = {"type": "vm_command_line", "command": ["cat", MARK]}
    task = make_task(shell(f"echo todo > {MARK}"), id=task_id, result=result)
    return task | {"instruction": f"Write done to mark.txt ({task_id}).", **changes}


def load(**changes):
    return osw.load_task(mark_task(**changes))


def write_tasks(folder, *task_ids, domain="os", **changes):
    """Write the tasks and their solutions, and return their folder."""
    (folder / domain).mkdir(parents=True, exist_ok=True)
    for task_id in task_ids:
        (folder / domain / f"{task_id}.json").write_text(json.dumps(mark_task(task_id, **changes)))
        (folder / domain / f"{task_id}.solution").write_text(SOLVE)
    return folder

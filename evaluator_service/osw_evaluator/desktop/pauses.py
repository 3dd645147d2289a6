"""Finding where a task's keystrokes sleep in the hope that the desktop has caught up."""

import ast
import re
from collections.abc import Sequence
from pathlib import PurePosixPath


def split_at_pauses(argv: Sequence[str]) -> list[list[str]]:
    """Commands that together do what this one does, cut at each sleep between two pyautogui calls.

    Only a `python -c` of nothing but imports, sleeps and such calls is cut, as it keeps no state.
    """
    whole = [list(argv)]
    if len(argv) != 3 or argv[1] != "-c" or not re.fullmatch(r"python[\d.]*", PurePosixPath(argv[0]).name):
        return whole
    try:
        statements = [ast.unparse(each) for each in ast.parse(argv[2]).body]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return whole
    imports: list[str] = []
    parts: list[list[str]] = [[]]
    acted = paused = False
    for statement in statements:
        if statement.startswith("import "):
            imports.append(statement)
        elif statement.startswith("time.sleep("):
            paused = acted
        elif re.match(r"pyautogui\.\w+\(", statement) and ":=" not in statement:
            if paused:
                parts.append([*imports])
            acted, paused = True, False
        else:
            return whole
        parts[-1].append(statement)
    return whole if len(parts) == 1 else [[*argv[:2], "; ".join(part)] for part in parts]

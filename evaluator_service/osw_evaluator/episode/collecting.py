"""Running a getter, and keeping what it returned in the form that evidence holds."""

import json
import shutil
from contextlib import nullcontext
from pathlib import Path

from osw._core import operands
from osw.evidence import Side
from osw.rpc.blobs import sha256_of
from osw_evaluator.context import Context
from osw_evaluator.episode import verdicts
from osw_evaluator.episode.obstacles import in_desktop
from osw_evaluator.judgement import MissingError, TaskError, UnreadableError
from osw_evaluator.task.plan import Call
from osw_evaluator.vocabulary.metric_call import Operand


def collect(call: Call, context: Context, root: Path, place: str) -> Side:
    """Run a getter. Its files go in `root / place`, so that two sides may use the same file name."""
    folder = context.folder = root / place
    folder.mkdir(parents=True)

    def name_of(path: Path) -> str:
        if not path.is_relative_to(folder):
            path = shutil.copyfile(path, folder / path.name)
        return path.relative_to(root).as_posix()

    value, missing, failure = None, "", None
    try:
        try:
            with in_desktop(context) if call.is_agent_output else nullcontext():
                found = call(context)
            value = json.loads(json.dumps(operands.encode(found, name_of)))
        except (MissingError, UnreadableError) as error:
            if not call.is_agent_output:
                raise TaskError(str(error)) from None
            missing = str(error)
    except Exception as error:
        failure = verdicts.from_error(error, call)
    files = {f"{place}/{name}": sha256_of(file) for name, file in operands.files_under(folder).items()}
    return Side(call.written, call.is_agent_output, value, files, missing, failure)


def operand_of(side: Side, root: Path) -> Operand:
    return Operand(operands.decode(side.value, root), side.agents, side.missing)

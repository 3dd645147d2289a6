"""The evaluator: the task format, setup steps, getters and metrics.

The names exported here are the plugin API, with which you write steps, getters and metrics of your own.
"""

from osw_evaluator.context import Context
from osw_evaluator.judgement import (
    MissingError,
    Score,
    TaskError,
    UnreadableError,
    UnsupportedError,
    failed,
    passed,
)
from osw_evaluator.needs import Need, needs, program
from osw_evaluator.parameters import FileName, LocalPath, Url
from osw_evaluator.registry import getter, metric, step, task_owned

__all__ = [
    "Context", "FileName", "LocalPath", "MissingError", "Need", "Score", "TaskError", "UnreadableError",
    "UnsupportedError", "Url", "failed", "getter", "metric", "needs", "passed", "program", "step",
    "task_owned",
]  # fmt: skip

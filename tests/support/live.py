"""Steps and getters run one at a time against a desktop, from the JSON that a task would give."""

import itertools
import json
import re
from contextlib import contextmanager

from osw import actions
from osw.scope import wait_for
from osw_evaluator.context import Context
from osw_evaluator.judgement import MissingError
from osw_evaluator.registry import getter, step
from osw_evaluator.vocabulary.metric_call import Operand, apply_metric
from osw_evaluator.vocabulary.signatures import signature_of
from tests.support.trees import centre
from tests.support.waiting import PATIENCE

SITE = "http://localhost:8000"


class Live:
    def __init__(self, context):
        self.context = context
        self.desktop = context.guest
        self._scratch = context.folder
        self._count = itertools.count()

    def step(self, name, /, **keys):
        return self._call(step.find(name), keys)

    def get(self, name, /, **keys):
        value = self._call(getter.find(name), keys)
        json.dumps(value, default=lambda path: path.name)  # It must be fit to keep as evidence.
        return value

    def score(self, func, name, expected, /, **keys):
        """The score of what the getter `name` gives, under the metric `func`."""
        try:
            result = Operand(self.get(name, **keys), is_agent_output=True)
        except MissingError as error:
            result = Operand(None, is_agent_output=True, missing=str(error))
        return apply_metric(func, [result, Operand(expected, is_agent_output=False)], {}, self.context).value

    def sh(self, line):
        result = self.desktop.run(["sh", "-c", line])
        assert result.code == 0, result.stderr
        return result.text

    def until(self, probe):
        found = wait_for(probe, PATIENCE, interval=0.1)
        assert found, f"still waiting; the windows are {[window.title for window in self.desktop.windows()]}"
        return found

    def node(self, name, role=""):
        """Wait for a control to show whose name matches a pattern."""

        def find():
            shown = (node for node in self.desktop.tree().nodes if node.box.width > 0)
            return next(
                (node for node in shown if role in node.role and re.fullmatch(name, node.name.strip())), None
            )

        return self.until(find)

    def click(self, name, role=""):
        self.desktop.settle()
        self.desktop.step(actions.click(*centre(self.node(name, role))))

    def serve(self, pages):
        """Put pages on a web server inside the desktop, at SITE."""
        for path, html in pages.items():
            self.desktop.write(f"/tmp/site/{path}", f"<!doctype html><meta charset=utf-8>{html}")
        self.desktop.launch(
            ["python3", "-m", "http.server", "-b", "127.0.0.1", "-d", "/tmp/site"], wait=PATIENCE
        )

    def _call(self, function, keys):
        self.context.folder = self._scratch / str(next(self._count))
        self.context.folder.mkdir()
        return function(self.context, **signature_of(function).arguments(keys))


@contextmanager
def live_on(desktop, folder, *, scoring=True):
    with Context(desktop, folder, scoring=scoring) as context:
        yield Live(context)

"""Reading a task: from its JSON to the functions to call, with their arguments checked."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from osw.tasks.discovery import MAX_TASK_BYTES
from osw_evaluator.context import Context
from osw_evaluator.getters import files as file_getters
from osw_evaluator.judgement import TaskError
from osw_evaluator.needs import Need, declared_needs
from osw_evaluator.needs.of_tasks import task_needs
from osw_evaluator.parameters import Resources
from osw_evaluator.registry import Registry, getter, is_task_owned, metric, step
from osw_evaluator.task.outline import INFEASIBLE, EvaluatorEntry, GetterEntry, StepEntry, TaskFile
from osw_evaluator.task.validation import INVALID, Findings, closest_key, join
from osw_evaluator.vocabulary.metric_call import count_problem
from osw_evaluator.vocabulary.plugins import load_vocabulary
from osw_evaluator.vocabulary.shell_syntax import argv_of
from osw_evaluator.vocabulary.signatures import SIDE_NAMES, SideParameter, signature_of

MAX_ENTRIES = 1000
_OUTLINE = TypeAdapter(TaskFile)
_GETTER = TypeAdapter(GetterEntry)
_FILE_GETTERS = (file_getters.vm_file, file_getters.cloud_file, file_getters.local_file)


@dataclass(frozen=True)
class Call:
    """One step or getter of a task."""

    json_path: str
    written: dict[str, Any]
    function: Callable[..., Any]
    arguments: dict[str, Any]
    resources: Resources

    def __call__(self, context: Context) -> Any:
        return self.function(context, **self.arguments)

    def __str__(self) -> str:
        return f"{self.json_path} ({self.written['type']})"

    @property
    def is_agent_output(self) -> bool:
        return not is_task_owned(self.function)


@dataclass(frozen=True)
class PlannedCheck:
    """A check before it has run: one metric, with the getters of its result and its expected value."""

    func: str
    getters: list[Call]
    options: dict[str, Any]


@dataclass
class Plan:
    """A task, ready to run if there is no problem among its findings. An infeasible task has no checks."""

    config: dict[str, Any] = field(default_factory=dict)
    task: TaskFile | None = None
    setup: list[Call] = field(default_factory=list)
    postconfig: list[Call] = field(default_factory=list)
    checks: list[PlannedCheck] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)

    def calls(self) -> Iterator[Call]:
        yield from self.setup
        yield from self.postconfig
        for check in self.checks:
            yield from check.getters

    def downloads(self) -> dict[str, str]:
        """Every URL, with the name that its file is to have."""
        names = dict(pair for call in self.calls() for pair in _named_urls(call.written))
        return {url: names.get(url, "") for call in self.calls() for url in call.resources.urls}

    def needs(self) -> list[Need]:
        """Return what the task needs of a desktop. Raises TaskError if the task is invalid."""
        task = self.valid()
        uses = [(call.function, call.arguments) for call in self.calls()]
        uses += [(metric.find(check.func), check.options) for check in self.checks]
        declared = (need for use in uses for need in declared_needs(*use))
        return task_needs(task.id, task.related_apps, task.proxy, declared)

    def valid(self) -> TaskFile:
        """Return the task's outline. Raises TaskError if the task is invalid."""
        if self.task is None or self.findings.problems:
            first, *others = self.findings.problems
            more = f" `osw-ctl task check` lists {len(others)} more." if others else ""
            raise TaskError(f"The task is invalid: {first.sentence()}{more}")
        return self.task


def read_plan(text: str) -> Plan:
    """Return the plan of a task's JSON. Faults of the task go in the plan's findings, and are not raised."""
    plan = Plan()
    try:
        load_vocabulary()
        if len(text) > 2 * MAX_TASK_BYTES:  # Escapes can make the text longer than the file was.
            raise TaskError(f"it is larger than the limit of {MAX_TASK_BYTES:,} bytes")
        config = json.loads(text.removeprefix("\ufeff"))
        json.dumps(config, ensure_ascii=False).encode()  # Half of a surrogate pair cannot be sent on.
    except TaskError as error:
        plan.findings.problem("", str(error))
    except (ValueError, RecursionError) as error:
        plan.findings.problem("", f"it is not valid JSON ({error})")
    else:
        _Reader(plan).read(config)
    return plan


def check_options(func: str, options: Any) -> tuple[str, ...]:
    """Validate one metric's options, and return notes on ignored keys. Raises TaskError if they are wrong."""
    load_vocabulary()
    signature, findings = signature_of(metric.find(func)), Findings()
    findings.validate_keys(signature, options, "options")
    if findings.problems:
        raise TaskError(f"The options of {func} are wrong: {findings.problems[0].sentence()}")
    return findings.notes()


class _Reader:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.findings = plan.findings

    def read(self, config: Any) -> None:
        outline = config
        if isinstance(config, dict):
            self.plan.config = config
            outline = {key: value for key, value in config.items() if key in TaskFile.model_fields}
            for key in config:
                if key not in outline:
                    self.other_key(key, config)
        task = self.findings.validate(_OUTLINE, outline, "")
        if task is INVALID:
            return
        self.plan.task = task
        lists = (task.config, task.evaluator.postconfig, _listed(task.evaluator.func))
        if max(map(len, lists)) > MAX_ENTRIES:
            self.findings.problem("", f"it has more than the limit of {MAX_ENTRIES:,} steps or metrics")
            return
        self.plan.setup = self.steps(task.config, "config")
        self.plan.postconfig = self.steps(task.evaluator.postconfig, "evaluator.postconfig")
        if task.evaluator.func != INFEASIBLE:
            self.checks(task)

    def other_key(self, key: str, config: dict[str, Any]) -> None:
        """Treat an unknown top-level key as a comment, unless it looks like a misplaced or misspelt key."""
        value, evaluator = config[key], config.get("evaluator")
        inner = closest_key(key, EvaluatorEntry.model_fields)
        prose = inner in SIDE_NAMES and isinstance(value, str)
        if inner and value and not prose and isinstance(evaluator, dict) and not evaluator.get(inner):
            self.findings.problem(key, f"nothing reads this key here; move it to `evaluator.{inner}`")
            return
        names_a_call = any(isinstance(each, dict) and "type" in each for each in _listed(value))
        suspect = bool(inner or names_a_call or closest_key(key, TaskFile.model_fields))
        self.findings.unknown_key("", key, TaskFile.model_fields.keys() - config.keys(), report=suspect)

    def steps(self, entries: list[StepEntry], where: str) -> list[Call]:
        calls = [
            self.call(step, entry.model_dump(), entry.parameters, join(where, index), "parameters")
            for index, entry in enumerate(entries)
        ]
        return [call for call in calls if call]

    def checks(self, task: TaskFile) -> None:
        entry = task.evaluator
        many = isinstance(entry.func, list)
        funcs = _listed(entry.func)
        if not funcs:
            self.findings.problem("evaluator.func", "this should name at least one metric")
        columns = {}
        for key in ("result", "expected", "options"):
            value = getattr(entry, key)
            columns[key] = (value if many else [value]) if value else [None] * len(funcs)
            if value and many and not (isinstance(value, list) and len(value) == len(funcs)):
                self.findings.problem(
                    f"evaluator.{key}", f"this should be a list of {len(funcs)}, as `func` is"
                )
                return
        for index, func in enumerate(funcs):
            places = {key: f"evaluator.{key}{f'[{index}]' if many else ''}" for key in ("func", *columns)}
            self.check(func, {key: column[index] for key, column in columns.items()}, places)

    def check(self, func: str, parts: dict[str, Any], places: dict[str, str]) -> None:
        if not (function := self.find(metric, func, places["func"])):
            return
        signature = signature_of(function)
        options = parts["options"] or {}
        self.findings.validate_keys(signature, options, places["options"])
        keys = ["result", "expected"] if parts["expected"] else ["result"]
        if not parts["result"]:
            self.findings.problem(places["result"], "this key is required")
        elif problem := count_problem(func, len(keys)):
            self.findings.problem(places["expected"], problem)
        else:
            sides = zip(keys, signature.sides, strict=False)
            calls = [self.getter(parts[key], places[key], func, side) for key, side in sides]
            self.plan.checks.append(PlannedCheck(func, [call for call in calls if call], options))

    def getter(self, written: Any, where: str, func: str, side: SideParameter) -> Call | None:
        if self.findings.validate(_GETTER, written, where, extras=False) is INVALID:
            return None
        call = self.call(
            getter, written, {key: each for key, each in written.items() if key != "type"}, where
        )
        if call is None:
            return None
        if call.function is file_getters.rule:
            self.findings.validate(side.adapter, call.arguments["rules"], join(where, "rules"))
        elif call.function is file_getters.cache_file:
            names = [each.arguments.get(key) for each in self.plan.postconfig for key in ("stdout", "stderr")]
            if call.arguments["path"] not in names:
                self.findings.problem(join(where, "path"), "no postconfig step has this `stdout` or `stderr`")
        elif call.function in _FILE_GETTERS:
            self.files(call, side)
        if mismatch := side.mismatch(signature_of(call.function).returns):
            self.findings.problem(join(where, "type"), f"{func} {mismatch}; choose another getter")
        return call

    def files(self, call: Call, side: SideParameter) -> None:
        path, dest, gives = (call.arguments[key] for key in ("path", "dest", "gives"))
        if gives is None and isinstance(path, list) and side.takes_many_files:
            # OSWorld would pass only the first file, and so leave the task's other files unchecked.
            gives = call.arguments["gives"] = list(range(len(path)))
        try:
            file_getters.pair_up(path, dest, gives)
        except ValueError as error:
            self.findings.problem(call.json_path, str(error))

    def call(
        self, kind: Registry, written: dict[str, Any], given: dict[str, Any], where: str, under: str = ""
    ) -> Call | None:
        if not (function := self.find(kind, written["type"], join(where, "type"))):
            return None
        signature, inner = signature_of(function), join(where, under) if under else where
        if self.findings.validate_keys(signature, given, inner) is INVALID:
            return None
        resources = Resources()
        arguments = signature.arguments(given, resources)
        if isinstance(arguments.get("command"), str) and arguments.get("shell") is False:
            try:
                argv_of(arguments["command"], shell=False)
            except ValueError as error:
                self.findings.problem(join(inner, "command"), f"this cannot be split into words ({error})")
                return None
        return Call(where, written, function, arguments, resources)

    def find(self, kind: Registry, name: str, where: str) -> Callable[..., Any] | None:
        try:
            return kind.find(name)
        except TaskError as error:
            self.findings.problem(where, str(error).replace("There", "there", 1).rstrip("."))
            return None


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _named_urls(written: dict[str, Any]) -> Iterable[tuple[str, str]]:
    if written["type"] == "download":
        return [(file["url"], file["path"]) for file in written["parameters"]["files"]]
    if written["type"] == "cloud_file" and written.get("dest"):
        return zip(_listed(written["path"]), _listed(written["dest"]), strict=False)
    return ()

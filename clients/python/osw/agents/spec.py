"""What `--agent` and `--agent-arg` name."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, Self

from osw.agents.base import Agent
from osw.agents.builtin import Noop, Solution
from osw.agents.human import Human
from osw.agents.process import AgentProcess
from osw.errors import InvalidArgumentError

_BUILTIN: dict[str, type[Agent]] = {"noop": Noop, "solution": Solution, "human": Human}
_VENDORS = {"anthropic": "osw.agents.anthropic:AnthropicAgent", "openai": "osw.agents.openai:OpenAIAgent"}
_SECRET = re.compile(r"(keys?|token|secrets?|passwords?|passwd|credentials?|authorization)$", re.IGNORECASE)


@dataclass(frozen=True)
class AgentSpec:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, name: str, pairs: Iterable[str] = ()) -> Self:
        """Read --agent and --agent-arg. A value that is valid JSON is read as JSON, and any other as text."""
        if name not in _BUILTIN and not re.fullmatch(r"[\w.]+:\S+", name):
            raise InvalidArgumentError(
                f"There is no agent {name!r}; use noop, solution, human, anthropic:MODEL, openai:MODEL "
                "or MODULE:CLASS."
            )
        arguments: dict[str, Any] = {}
        for pair in pairs:
            key, equals, arguments[key] = pair.partition("=")
            if not (equals and key.isidentifier()):
                raise InvalidArgumentError("Write each --agent-arg as KEY=VALUE.")
            with suppress(ValueError):
                arguments[key] = json.loads(arguments[key])
        if name in _BUILTIN:
            try:
                inspect.signature(_BUILTIN[name]).bind(**arguments)
            except TypeError as error:
                raise InvalidArgumentError(f"The agent {name} {error}; leave it out.") from None
        return cls(name, arguments)

    @property
    def is_custom(self) -> bool:
        return self.name not in _BUILTIN and self.name.partition(":")[0] not in _VENDORS

    def source(self) -> Path | None:
        """Return the file of a user's agent if it is in the current folder. None of its code is run."""
        places, found = [str(Path.cwd())], None
        for part in self.name.partition(":")[0].split(".") if self.is_custom else ():
            if not (found := PathFinder.find_spec(part, places)):
                return None
            places = [str(Path(place, part)) for place in places]
        return Path(found.origin) if found and found.origin else None

    def identity(self) -> dict[str, Any]:
        """Return what tells this agent from another, without its secrets."""
        source = self.source()
        return {
            "agent": self.name,
            "agent_args": _without_secrets(self.arguments),
            "agent_source": hashlib.sha256(source.read_bytes()).hexdigest() if source else "",
        }

    def make(self) -> Agent:
        if self.name in _BUILTIN:
            return _BUILTIN[self.name](**self.arguments)
        vendor, _, model = self.name.partition(":")
        if vendor in _VENDORS:
            return AgentProcess(_VENDORS[vendor], {"model": model, **self.arguments})
        return AgentProcess(self.name, self.arguments)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_secrets(each) for each in value]
    if not isinstance(value, dict):
        return value
    return {key: "(hidden)" if _SECRET.search(key) else _without_secrets(each) for key, each in value.items()}

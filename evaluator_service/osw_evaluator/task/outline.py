"""The structure of a task file. The signatures of steps, getters and metrics define their own keys."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

INFEASIBLE = "infeasible"


class StepEntry(BaseModel):
    type: str = Field(description="The step's name.")
    parameters: dict[str, Any] = Field(default={}, description="Its parameters.")


class GetterEntry(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str = Field(description="The getter's name. The other keys are its parameters.")


class EvaluatorEntry(BaseModel):
    func: str | list[str] = Field(description="A metric, a list of them, or `infeasible`.")
    conj: Literal["and", "or"] = Field(
        default="and", description="`and`: 0 if any metric gives 0, else their mean. `or`: the best."
    )
    postconfig: list[StepEntry] = Field(default=[], description="Steps to run after the agent's turn.")
    result: Any = Field(default=None, description="The getter of each metric's first side.")
    expected: Any = Field(default=None, description="The getter of each metric's second side, if it has one.")
    options: Any = Field(default=None, description="Each metric's options.")


class TaskFile(BaseModel):
    """A task in OSWorld's format. Other keys, such as `source`, are for people."""

    id: str = Field(min_length=1, description="Names the task, and its folder of results.")
    instruction: str = Field(description="What the agent is asked to do.")
    snapshot: str | None = Field(default=None, description="The snapshot to start from, if there is one.")
    related_apps: list[str] = Field(default=[], description="The applications that the agent will need.")
    proxy: bool = Field(default=False, description="Whether the task uses live web sites.")
    config: list[StepEntry] = Field(default=[], description="Steps to run before the agent's turn.")
    evaluator: EvaluatorEntry = Field(description="How the result is judged.")

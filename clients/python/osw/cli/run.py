"""`osw-ctl run`."""

import re
import signal
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from osw._core.terminal import printable, progress, score_text
from osw.agents.spec import AgentSpec
from osw.cli.common import Assets, DesktopName, Json, QemuImage, Session, Tasks, Vmx, emit, pool_config, table
from osw.client.connection import connect
from osw.errors import CancelledError, InvalidArgumentError
from osw.local import pools
from osw.records.episode import EpisodeRecord
from osw.records.report import headline, make_report
from osw.records.run_folder import RunFolder
from osw.runner import plan
from osw.runner.run import Run, open_run_folder
from osw.runner.settings import OBSERVATIONS, PlannedEpisode, Settings
from osw.runner.worker import LocalWorker, Worker
from osw.tasks.task import Task, load_tasks

_OSWORLD_OBSERVATIONS = {
    "a11y_tree": "tree",
    "screenshot_a11y_tree": "screenshot,tree",
    "som": "screenshot,tree",
}
_HUMAN_SECONDS = 86_400.0


def _observations(text: str) -> tuple[str, ...]:
    wanted = set(re.findall(r"[^,\s]+", _OSWORLD_OBSERVATIONS.get(text, text)))
    if not wanted or not wanted <= set(OBSERVATIONS):
        raise InvalidArgumentError(f"Cannot observe {text!r}; give some of {','.join(OBSERVATIONS)}.")
    return tuple(sorted(wanted))


def _tasks(paths: Sequence[Path], assets: Path | None, domains: Sequence[str]) -> list[Task]:
    tasks = load_tasks(paths, assets)
    known = sorted({task.domain for task in tasks})
    if unknown := sorted(set(domains) - set(known)):
        raise InvalidArgumentError(f"No task is in the domain {unknown[0]!r}; there are {', '.join(known)}.")
    return [task for task in tasks if task.domain in (domains or known)]


def _print_results(results: RunFolder, episodes: Sequence[PlannedEpisode], as_json: bool) -> None:
    records = {each.key: record for each in episodes if (record := results.record(each.key))}
    report = make_report(results.episodes())
    entries = [{**asdict(each), "folder": str(results.folder / key.path)} for key, each in records.items()]
    rows = [
        (
            key.path.as_posix(),
            each.status,
            "-" if each.score is None else score_text(each.score),
            each.reason[:160],
        )
        for key, each in records.items()
    ]
    lines = []
    if snapshots := sorted({each.provenance.get("snapshot", "") for each in records.values()} - {""}):
        lines.append(f"Started from snapshot {', '.join(snapshots)}.")
    lines.append(
        f"Screenshots and evidence are in {results.folder}; `osw-ctl view {results.folder}` shows them."
    )
    data = {"episodes": entries, "summary": asdict(report.overall), "out": str(results.folder)}
    episode_table = table(("episode", "status", "score", "reason"), rows)
    emit(as_json, data, "\n".join([episode_table, "", headline(report), *map(printable, lines)]))


def _pool(vmx: Path | None, image: Path | None, session: str | None, agent: str) -> pools.PoolConfig | None:
    """Return the pool that the options ask for. `--session` alone keeps the rest of what `up` chose."""
    config = pool_config(vmx, image, headless=False if vmx and agent == "human" else None)
    return replace(config or pools.load(pools.default_name()), session=session) if session else config


def run(
    tasks: Tasks,
    agent: Annotated[
        str, typer.Option(help="noop, solution, human, anthropic:MODEL, openai:MODEL or MODULE:CLASS.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The results' folder; an unfinished run there is resumed."),
    ] = None,
    agent_arg: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An argument of the agent's class.")
    ] = None,
    assets: Assets = None,
    domain: Annotated[list[str] | None, typer.Option(help="Run only this domain's tasks.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Episodes at once (default: 1; on Ray, its CPUs).")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, max=1000, help="Episodes for each task.")] = 1,
    max_steps: Annotated[int, typer.Option(min=1, help="How many times the agent is asked.")] = 15,
    observe: Annotated[
        str | None,
        typer.Option(help="Some of screenshot,tree,terminal (default for your agent: the first two)."),
    ] = None,
    pause: Annotated[float, typer.Option(min=0, max=60, help="The least seconds after each action.")] = 0,
    step_timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for one answer of the agent.")] = 600,
    timeout: Annotated[float, typer.Option(min=0.1, help="Seconds for all of an episode's steps.")] = 3600,
    retries: Annotated[int, typer.Option(min=0, help="New attempts after an infra_error.")] = 2,
    record: Annotated[bool, typer.Option("--record", help="Save a video of each episode.")] = False,
    snapshot: Annotated[str, typer.Option(metavar="NAME", help="Start every task from this one.")] = "",
    vmx: Vmx = None,
    image: QemuImage = None,
    session: Session = None,
    desktop: DesktopName = "",
    ray: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    as_json: Json = False,
) -> None:
    """Run an agent on tasks and score it. Running the same command again resumes."""
    spec = AgentSpec.parse(agent, agent_arg or ())
    if (desktop or agent == "human") and (ray or (workers or 1) > 1):
        raise InvalidArgumentError("--desktop and --agent human take one worker on this machine.")
    if agent == "human":
        step_timeout = timeout = _HUMAN_SECONDS
    settings = Settings(
        agent=spec,
        observe=_observations(observe or ("screenshot,tree" if spec.is_custom else "screenshot")),
        max_steps=max_steps,
        pause=pause,
        step_timeout=step_timeout,
        timeout=timeout,
        snapshot=snapshot,
        pool=_pool(vmx, image, session, agent),
        desktop=desktop,
        record=record,
    )
    chosen = _tasks(tasks, assets, domain or ())
    folder = (out or Path("results", time.strftime("%Y%m%d-%H%M%S"))).absolute()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with ExitStack() as stack:
            client = stack.enter_context(connect())
            digests = plan.task_digests(client, chosen, settings)
            make_worker: Callable[[], Worker] = lambda: LocalWorker(settings)  # noqa: E731
            if ray:
                from osw.runner.on_ray import cluster

                nodes = stack.enter_context(cluster(ray, client, settings, retries))
                prepared, workers, make_worker = nodes.prepared, workers or nodes.cpus, lambda: nodes
            else:
                workers = min(workers or 1, len(chosen) * repeat)
                prepared = plan.prepare_pool(client, settings, workers, progress)
            episodes = plan.plan_episodes(chosen, digests, settings, prepared, repeat)
            results = stack.enter_context(open_run_folder(folder))
            plan.add_to_manifest(results, episodes, settings, prepared)
            runner = Run(results, episodes, retries)
            played = stack.enter_context(closing(runner.play(make_worker, workers)))
            _show_progress(played, runner.earlier, len(episodes), bar=agent != "human")
    except KeyboardInterrupt:
        raise CancelledError(f"Interrupted; to resume, run the same command with --out {folder}.") from None
    _print_results(results, episodes, as_json)


def _show_progress(
    records: Iterable[EpisodeRecord], earlier: Sequence[EpisodeRecord], total: int, *, bar: bool
) -> None:
    """Consume the records. Show a bar with the score so far on a terminal, and else a line for each."""
    if earlier:
        progress(f"Resuming: {len(earlier)} of {total} episodes are finished.")
    bar = bar and sys.stderr.isatty()
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TextColumn("{task.description}"),
        TimeRemainingColumn(),
        "left",
    )
    earned = sum(record.score or 0 for record in earlier)
    with Progress(
        *columns, console=Console(stderr=True), transient=True, speed_estimate_period=3600, disable=not bar
    ) as display:
        row = display.add_task("", total=total, completed=len(earlier))
        for done, record in enumerate(records, len(earlier) + 1):
            earned += record.score or 0
            display.update(row, advance=1, description=f"score {score_text(earned / done, percent=True)}")
            if not bar or record.score is None:
                outcome = (
                    f"{record.status}: {record.reason}" if record.score is None else score_text(record.score)
                )
                progress(printable(f"[{done}/{total}] {record.domain}/{record.task_id} {outcome}"))

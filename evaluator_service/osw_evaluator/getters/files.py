"""Getters for files, and for values that the task states."""

import shutil
from collections.abc import Callable
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any
from urllib.parse import unquote, urlsplit

from osw._core.operands import inside
from osw_evaluator import Context, FileName, LocalPath, MissingError, TaskError, Url, getter, task_owned
from osw_evaluator.desktop.waiting import wait_until_written


@getter
@task_owned
def rule(context: Context, *, rules: Any) -> Any:
    """The task's `rules`, as they are."""
    return rules


@getter
def vm_file(
    context: Context,
    *,
    path: str | list[str],
    dest: FileName | list[FileName] | None = None,
    multi: bool = False,
    gives: list[int] | None = None,
    time_suffix: bool = False,
    time_format: str = "",
) -> Path | list[Path]:
    """A file from the desktop, saved as `dest`. If `path` and `dest` are lists, the metric is given the files
    at the indexes in `gives` (the first, by default), and the others are saved beside them. `time_suffix` has
    no effect, since each episode has its own folder.
    """

    def fetch(source: str, name: str) -> Path:
        wait_until_written(context, source)
        return context.fetch(source, name)

    return _gather(context.folder, fetch, path, dest, gives)


@getter
@task_owned
def cloud_file(
    context: Context,
    *,
    path: Url | list[Url],
    dest: FileName | list[FileName] | None = None,
    multi: bool = False,
    gives: list[int] | None = None,
) -> Path | list[Path]:
    """A downloaded file, or several as for `vm_file`."""

    def fetch(url: str, name: str) -> Path:
        name = name or PurePosixPath(unquote(urlsplit(url).path)).name or "file"
        return _copy(context.download(url, name), inside(context.folder, name))

    return _gather(context.folder, fetch, path, dest, gives)


@getter
@task_owned
def local_file(
    context: Context,
    *,
    path: LocalPath | list[LocalPath],
    dest: FileName | list[FileName] | None = None,
    multi: bool = False,
    gives: list[int] | None = None,
) -> Path | list[Path]:
    """A file or folder of the task's own, or several as for `vm_file`."""

    def fetch(written: str, name: str) -> Path:
        target = inside(context.folder, name or PureWindowsPath(written).name or "files")
        for within, file in context.local_files(written).items():
            _copy(file, inside(target, within) if within else target)
        return target

    return _gather(context.folder, fetch, path, dest, gives)


@getter
def cache_file(context: Context, *, path: FileName) -> Path:
    """A file that holds the output of the postconfig command whose `stdout` or `stderr` is `path`."""
    if path not in context.outputs:
        raise TaskError(f"No step of the postconfig has {path!r} as its `stdout` or `stderr`.")
    return context.save(path, context.outputs[path])


def pair_up(
    path: str | list[str], dest: str | list[str] | None, gives: list[int] | None
) -> tuple[list[tuple[str, str]], list[int]]:
    """Each source with its name, and the indexes of those to give. Raises ValueError if they do not fit."""
    sources = [path] if isinstance(path, str) else path
    names = [""] * len(sources) if dest is None else [dest] if isinstance(dest, str) else dest
    if len(names) != len(sources):
        raise ValueError("`path` and `dest` must name the same number of files")
    final = [name or PurePosixPath(source).name for source, name in zip(sources, names, strict=True)]
    if len(set(final)) < len(final):
        raise ValueError("two files would be saved under one name; give each its own `dest`")
    given = sorted(set([0] if gives is None else gives))
    if not given or not set(given) <= set(range(len(sources))):
        raise ValueError("`gives` must hold indexes of `path`, counted from 0")
    return list(zip(sources, names, strict=True)), given


def _gather(
    folder: Path,
    fetch: Callable[[str, str], Path],
    path: str | list[str],
    dest: str | list[str] | None,
    gives: list[int] | None,
) -> Path | list[Path]:
    pairs, given = pair_up(path, dest, gives)
    files = []
    for index, (source, name) in enumerate(pairs):
        try:
            file = fetch(source, name)
        except MissingError:
            if given == [index]:
                raise
            # Pass a path that does not exist, so that the metric decides what the other files earn.
            file = folder / (name or PurePosixPath(source).name)
        if index in given:
            files.append(file)
    return files[0] if len(files) == 1 else files


def _copy(source: Path, target: Path) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copyfile(source, target)

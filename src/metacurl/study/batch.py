"""A parallel map that keeps each finished result, so that it resumes after an interruption."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any

from metacurl.errors import InputError, reason
from metacurl.model import validation as check
from metacurl.study import workers as backends
from metacurl.writing import write_text


def map_resumable(
    function: Callable[..., Any],
    jobs: Sequence[Mapping[str, Any]],
    folder: str | os.PathLike[str] | None,
    *,
    cluster: str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> list[Any]:
    """`[function(**job) for job in jobs]`, in parallel, with each result kept in `folder`.

    Workers must be able to import `function`. Jobs and results are JSON data, so that a kept
    result can run no code. One is used again only for the same function name, job and source of
    metacurl. If a result depends on files, put their `fingerprint` in the job.

    The jobs run on the Dask scheduler at `cluster`, or else in `workers` local processes: one
    for each core by default, and this process itself for 0. `progress(done, total)` is called at
    the start and after each job. The first job that fails stops the rest, and raises its error.
    """
    if workers is not None:
        check.as_indices(workers, "workers", 2**16)
    keys = [_key(function, job, index) for index, job in enumerate(jobs)]
    store = None if folder is None else Path(folder)
    results = {} if store is None else _kept(store, keys)
    pending = {index: job for index, job in enumerate(jobs) if index not in results}
    report = progress or (lambda done, total: None)
    report(len(results), len(jobs))
    if pending:
        with closing(_start(function, pending, cluster, workers)) as finished:
            for index, result in finished:
                text = _as_json(result, f"the result of jobs[{index}]")
                if store is not None:
                    write_text(text, store / f"{keys[index]}.json")
                results[index] = json.loads(text)  # the same whether it is fresh or kept
                report(len(results), len(jobs))
    return [results[index] for index in range(len(jobs))]


def fingerprint(paths: Iterable[str | os.PathLike[str]]) -> str:
    """A digest of these files' contents."""
    digest = hashlib.sha256()
    for path in map(Path, paths):
        try:
            with path.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {reason(error)}") from None
    return digest.hexdigest()


def _start(
    function: backends.Task, jobs: backends.Jobs, cluster: str | None, workers: int | None
) -> backends.Results:
    if cluster is not None:
        return backends.on_cluster(function, jobs, cluster)
    if workers == 0:
        return backends.in_this_process(function, jobs)
    return backends.on_local_cores(function, jobs, workers)


def _key(function: Callable[..., Any], job: Mapping[str, Any], index: int) -> str:
    name = getattr(function, "__qualname__", "<unnamed>")
    if "<" in name:
        raise InputError(f"function must be defined at the top of a module, unlike {function!r}")
    parts = [_own_source(), function.__module__, name, sorted(job.items())]
    return hashlib.sha256(_as_json(parts, f"jobs[{index}]").encode()).hexdigest()[:32]


@cache
def _own_source() -> str:
    """Installs from git share a version number, so the source itself tells them apart."""
    return fingerprint(sorted(Path(__file__).parents[1].rglob("*.py")))


def _as_json(data: Any, name: str) -> str:
    try:
        return json.dumps(data)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers, text, lists and dicts: {error}") from None


def _kept(store: Path, keys: Sequence[str]) -> dict[int, Any]:
    write_text("*\n", store / ".gitignore")  # also refuses a bad folder before any work is done
    results = {}
    for index, key in enumerate(keys):
        with suppress(OSError, ValueError):  # a missing or damaged result is made again
            results[index] = json.loads((store / f"{key}.json").read_bytes())
    return results

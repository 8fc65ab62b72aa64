"""Comparing learners over scenarios and seeds."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.study import jobs, references
from metacurl.study.batch import map_resumable
from metacurl.study.learners import DEFAULT_LEARNERS, TUNED, Entrant
from metacurl.study.results import Outcome, Study, Trial
from metacurl.study.scenarios import SUITE
from metacurl.study.variation import NonStationarity


def compare(
    scenarios: str | Sequence[str],
    learners: str | Sequence[str] = DEFAULT_LEARNERS,
    *,
    episodes: int = 300,
    seeds: int = 3,
    warm_up: int = 0,
    keep: str | os.PathLike[str] | None = None,
    cluster: str | None = None,
    workers: int | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Study:
    """Run each learner on each scenario, for the seeds 0 to `seeds` - 1.

    Both are lists of names, or names separated by commas. A scenario is one of `SCENARIOS`,
    "suite", or your own `module:name`, a function of `(episodes, seed)`. A learner is one of
    `LEARNERS`, or your own `module:name`, a function of the dynamics; add `+forecast` or
    `+context` to pass it those. Finished runs are kept in the folder `keep`, and not run again.
    The last three arguments are those of `map_resumable`.
    """
    episodes, seeds = check.as_size(episodes, "episodes"), check.as_size(seeds, "seeds")
    warm_up = int(check.as_indices(warm_up, "warm_up", episodes))
    asked = _names(scenarios, "scenarios")
    worlds = tuple(dict.fromkeys(n for a in asked for n in (SUITE if a == "suite" else [a])))
    entrants = {name: Entrant.parse(name) for name in _names(learners, "learners")}
    players = [{"learner": None}, *(_player(*each, warm_up) for each in entrants.items())]

    # Building each variant here finds bad input before any worker starts.
    begun, work = [], []
    for name, seed in product(worlds, range(seeds)):
        recipe: dict[str, Any] = {"name": name, "own": _own(name), "episodes": episodes}
        world = jobs.build(**recipe, seed=seed)
        for entrant in entrants.values():
            entrant.require_hints(world)
        samples = float(np.mean([each.counts.sum(axis=1) for each in world.episodes]))
        begun.append(partial(Trial, scenario=name, seed=seed, samples=samples, grid=world.grid))
        common = {"scenario": recipe | {"seed": seed}, "expected": jobs.signature(world)}
        work += [common | player for player in players]

    options: dict[str, Any] = {"cluster": cluster, "workers": workers, "progress": progress}
    results, trials = iter(map_resumable(jobs.work, work, keep, **options)), []
    for trial in begun:
        best = next(results)
        outcomes = {name: _outcome(next(results)) for name in entrants}
        measures = NonStationarity(**best["measures"])
        trials.append(
            trial(measures=measures, optimum=_outcome(best), gap=best["gap"], outcomes=outcomes)
        )
    return Study(worlds, tuple(entrants), episodes, seeds, warm_up, tuple(trials))


def _names(given: str | Sequence[str], role: str) -> list[str]:
    parts = given.split(",") if isinstance(given, str) else given
    if not isinstance(parts, Sequence) or not all(isinstance(part, str) for part in parts):
        raise InputError(f"{role} must be names; for objects of your own, use study.run")
    names = [part.strip() for part in parts if part.strip()]
    if not names:
        raise InputError(f"{role} is empty, but must hold at least one name")
    return names


def _own(name: str) -> references.Reference | None:
    return references.find(name) if ":" in name else None


def _player(name: str, entrant: Entrant, warm_up: int) -> dict[str, Any]:
    # Only tuning depends on the warm-up, so other kept runs serve for any.
    tuned = entrant.base in TUNED
    return {"learner": name, "own": _own(entrant.base), "warm_up": warm_up if tuned else 0}


def _outcome(result: dict[str, Any]) -> Outcome:
    weights = pd.DataFrame(result.get("weights", {}))
    weights.index = pd.RangeIndex(1, len(weights) + 1, name="episode")
    visits = None if result["visits"] is None else np.array(result["visits"])
    return Outcome(np.array(result["losses"]), result.get("setting", ""), weights, visits)

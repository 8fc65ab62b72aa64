"""A whole learner in one file: its dynamics, its settings and its state."""

import json
from collections.abc import Callable
from dataclasses import fields
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import Dynamics
from metacurl.model import validation as check
from metacurl.model.links import Links, Table
from metacurl.model.space import Space
from metacurl.online import upgrades
from metacurl.online.estimators import NoiseEstimator, PooledEstimator
from metacurl.online.kernel import KernelEstimator
from metacurl.online.learner import GreedyMDCURL, MetaCURL
from metacurl.online.parts import BaseLearner, Estimator, Experts, Weighting
from metacurl.online.planners import PRIOR, ForecastPlanner, Planners
from metacurl.online.restarts import Restarts
from metacurl.online.state import Arrays, enumerated, listed, nested, within
from metacurl.online.store import read_arrays, write_arrays
from metacurl.online.weighting import AdaHedge, AdaNormalHedge, SleepingEWA

_KIND = "learner"
_ON_DYNAMICS = NoiseEstimator, PooledEstimator, KernelEstimator, Planners, Restarts
_BUILT_IN = *_ON_DYNAMICS, ForecastPlanner, AdaHedge, AdaNormalHedge, SleepingEWA
_ROLES = "estimator", "experts", "weighting"


def save(learner: MetaCURL, path: str | PathLike[str]) -> None:
    if isinstance(learner, GreedyMDCURL):
        recipe: dict[str, Any] = {"greedy": learner.settings}
    else:
        recipe = {role: _describe(getattr(learner, role)) for role in _ROLES}
        recipe["own_base_learner"] = getattr(learner.experts, "base_learner", None) is not None
    arrays = nested("dynamics", _export(learner.dynamics)) | nested("state", learner.export())
    write_arrays(path, arrays | {"recipe": np.array(json.dumps(recipe))}, kind=_KIND)


def _describe(part: Any) -> dict[str, Any]:
    """A part's class, and the arguments that build it again; None for a user's own."""
    settings = getattr(part, "settings", {}) if type(part) in _BUILT_IN else None
    return {"class": type(part).__name__, "settings": settings}


def load(
    path: str | PathLike[str],
    *,
    estimator: Estimator | None = None,
    experts: Experts | None = None,
    weighting: Weighting | None = None,
    base_learner: Callable[[Dynamics, float], BaseLearner] | None = None,
) -> MetaCURL:
    """The learner that `save` wrote, which goes on bit for bit.

    A file holds no code, so pass your own parts again, newly made. Their state is restored.
    """
    arrays = read_arrays(path, kind=_KIND)
    recipe, dynamics = json.loads(str(arrays["recipe"])), _restore(within("dynamics", arrays))
    if recipe.get("own_base_learner", False) and base_learner is None and experts is None:
        raise InputError(f"{path} was saved with your own base learner: pass base_learner= to load")

    def build(role: str, given: Any) -> Any:
        name, settings = recipe[role]["class"], recipe[role]["settings"]
        if given is not None:
            return given
        if settings is None:
            raise InputError(f"{path} was saved with your own {name}: pass {role}= to load")
        kind: Any = next(kind for kind in _BUILT_IN if kind.__name__ == name)
        if kind is Restarts:
            settings["base_learner"] = base_learner
        if kind is AdaHedge:
            settings["prior"] = upgrades.expert_prior(settings["prior"], PRIOR)
        return kind(dynamics, **settings) if kind in _ON_DYNAMICS else kind(**settings)

    if "greedy" in recipe:
        learner: MetaCURL = GreedyMDCURL(dynamics, **recipe["greedy"])
    else:
        given = zip(_ROLES, (estimator, experts, weighting), strict=True)
        learner = MetaCURL(dynamics, **{role: build(role, part) for role, part in given})
    learner.restore(within("state", arrays))
    return learner


def _export(dynamics: Dynamics) -> Arrays:
    tables = (
        {field.name: getattr(table, field.name) for field in fields(table)}
        | {"shares": mixture.data, "outcomes": mixture.indices, "bounds": mixture.indptr}
        for table, mixture in zip(dynamics.links.tables, dynamics.mixtures, strict=True)
    )
    return enumerated(tables) | {
        "sizes": np.array([*dynamics.shape, len(dynamics.mixtures)]),
        "sources": np.array([(source.start, source.stop) for source in dynamics.sources]),
        "initial": dynamics.initial,
        "allowed": dynamics.allowed,
    }


def _restore(arrays: Arrays) -> Dynamics:
    """Links are taken as they were, since merging them again could change the order of sums."""
    steps, states, actions, count = arrays["sizes"].tolist()
    dynamics, tables = Dynamics.__new__(Dynamics), listed(arrays, count)
    Space.__init__(dynamics, (steps, states, actions), 0, arrays["allowed"])
    dynamics.initial = check.frozen(arrays["initial"])
    dynamics.sources = tuple(slice(*ends) for ends in arrays["sources"].tolist())
    dynamics.outcomes = dynamics.sources[-1].stop
    dynamics.links = Links([Table(*(t[field.name] for field in fields(Table))) for t in tables])
    dynamics.mixtures = [
        sparse.csr_array(
            (t["shares"], t["outcomes"], t["bounds"]), (len(t["bounds"]) - 1, dynamics.outcomes + 1)
        )
        for t in tables
    ]
    return dynamics

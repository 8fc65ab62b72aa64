"""A scenario: everything that will happen, fixed before any learner acts."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import MDP, Dynamics
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.objectives import Objective, as_objective
from metacurl.study.comparators import Comparator, best_fixed, episode_optima
from metacurl.study.grid import Grid


@dataclass(frozen=True, repr=False, eq=False)
class Episode:
    """One episode's truth. A learner may see `forecast` and `context` before it plans."""

    law: Floats  # [N, E], never shown to a learner
    mdp: MDP
    objective: Objective
    counts: Floats  # [N, E]
    forecast: Objective | None = None
    context: str | None = None

    def loss(self, policy: ArrayLike) -> float:
        """F(mu), for the policy's occupancy under the true kernel."""
        return float(self.objective.value(self.mdp.occupancy(policy)))

    def __repr__(self) -> str:
        return f"Episode({self.objective!r}, samples={self.counts.sum():g})"


class Scenario:
    """A sequence of noise laws and objectives on one `Dynamics`.

    `laws` has one law, [E] or [N, E], for each episode. `objectives`, `forecasts` and `contexts`
    have one entry for each episode, or are one value for all. The counts are `samples` draws a
    step, made here from `seed`, so every learner meets the same noise. Measured `counts`
    [T, N, E] can be given in their place. `grid` lets a report draw occupancies on a map.

    >>> from metacurl.objectives import Linear
    >>> walk = Dynamics([[[0, 1]], [[1, 1]]], horizon=3)
    >>> world = Scenario(walk, [[0.5, 0.5], [1, 0]], Linear([[0], [1]]))
    >>> world.optimum.losses.tolist()
    [1.25, 0.0]
    """

    def __init__(
        self,
        dynamics: Dynamics,
        laws: Sequence[ArrayLike] | Floats,
        objectives: Objective | Sequence[Objective],
        *,
        samples: int = 1,
        seed: Any = 0,
        counts: Sequence[ArrayLike] | Floats | None = None,
        forecasts: Objective | Sequence[Objective | None] | None = None,
        contexts: Sequence[str | None] | None = None,
        name: str = "scenario",
        grid: Grid | None = None,
    ) -> None:
        if not isinstance(dynamics, Dynamics):
            raise InputError(f"dynamics must be a Dynamics, not {type(dynamics).__name__}")
        if grid is not None and grid.walls.size != dynamics.states:
            raise InputError(f"grid has {grid.walls.size} cells, for {dynamics.states} states")
        self.dynamics, self.name, self.grid = dynamics, name, grid
        if not hasattr(laws, "__iter__"):
            raise InputError(f"laws must hold a law for each episode, not {laws!r}")
        full = dynamics.horizon, dynamics.outcomes
        checked = [
            np.broadcast_to(dynamics.checked_law(law, f"laws[{index}]"), full)
            for index, law in enumerate(laws)
        ]
        length = check.as_size(len(checked), "the number of laws")
        if counts is None:
            generator, size = np.random.default_rng(seed), check.as_size(samples, "samples")
            counts = [_draw_counts(dynamics, law, size, generator) for law in checked]
        seen = [dynamics.checked_counts(each) for each in _each(counts, length, "counts")]
        goals = _objectives(objectives, length, "objectives", dynamics)
        # Equal laws share one model, which tells the comparators what they have solved before.
        distinct = {law.tobytes(): law for law in checked}
        models = {key: dynamics.with_noise(law) for key, law in distinct.items()}
        self.episodes = tuple(
            Episode(law, models[law.tobytes()], goal, check.frozen(tally))
            for law, goal, tally in zip(checked, goals, seen, strict=True)
        )
        self.episodes = self.with_forecasts(forecasts).with_contexts(contexts).episodes

    def with_forecasts(self, forecasts: Any) -> "Scenario":
        """The same scenario with other forecasts. Optima already found are kept."""
        given = _objectives(forecasts, len(self), "forecasts", self.dynamics, optional=True)
        return self._with("forecast", given)

    def with_contexts(self, contexts: Any) -> "Scenario":
        """The same scenario with other labels. Optima already found are kept."""
        given = _each(contexts, len(self), "contexts")
        return self._with("context", [None if label is None else str(label) for label in given])

    def _with(self, field: str, values: Sequence[Any]) -> "Scenario":
        other = copy.copy(self)
        pairs = zip(self.episodes, values, strict=True)
        other.episodes = tuple(replace(episode, **{field: value}) for episode, value in pairs)
        return other

    @property
    def has_forecasts(self) -> bool:
        return any(episode.forecast is not None for episode in self.episodes)

    @property
    def has_contexts(self) -> bool:
        return any(episode.context is not None for episode in self.episodes)

    @cached_property
    def optimum(self) -> Comparator:
        """Each episode's best policy under its true kernel, found once."""
        return episode_optima(self.episodes)

    @cached_property
    def best_fixed(self) -> Comparator:
        """The best single policy that was found for all episodes: see `comparators.best_fixed`."""
        return best_fixed(self.episodes)

    def __len__(self) -> int:
        return len(self.episodes)

    def __repr__(self) -> str:
        return f"Scenario({self.name!r}, episodes={len(self)}, {self.dynamics!r})"


def _draw_counts(
    dynamics: Dynamics, law: Floats, samples: int, generator: np.random.Generator
) -> Floats:
    return np.hstack([generator.multinomial(samples, law[:, part]) for part in dynamics.sources])


def _each(values: Any, length: int, name: str) -> list[Any]:
    """One entry for each episode, from a sequence or from one value for all."""
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        return [values] * length
    entries = list(values)
    if len(entries) != length:
        raise InputError(f"{name} has {len(entries)} entries, but there are {length} episodes")
    return entries


def _objectives(
    values: Any, length: int, name: str, dynamics: Dynamics, optional: bool = False
) -> list[Any]:
    entries = _each(values, length, name)
    checked: dict[int, Objective | None] = {id(None): None} if optional else {}
    for index, entry in enumerate(entries):
        if id(entry) not in checked:
            checked[id(entry)] = objective = as_objective(entry, f"{name}[{index}]")
            try:
                objective.form(dynamics.shape)
            except InputError as error:
                raise InputError(f"{name}[{index}]: {error}") from None
    return [checked[id(entry)] for entry in entries]

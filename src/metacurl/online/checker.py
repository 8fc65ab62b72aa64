"""A test of a learner that has a user's own parts: do they keep the contract of a part?"""

from collections.abc import Callable

import numpy as np

from metacurl.errors import InputError
from metacurl.model import Dynamics
from metacurl.model import validation as check
from metacurl.model.validation import Floats
from metacurl.objectives import Objective, Tracking
from metacurl.online.learner import MetaCURL
from metacurl.online.store import storable

_LABELS = (None, "one", "other")


def check_learner(make: Callable[[], MetaCURL], *, episodes: int = 6, seed: int = 0) -> None:
    """Raise `InputError` if a part breaks the contract. `make()` builds a learner of new parts.

    Four learners meet the same random episodes, and must play the same policies: two that are
    left alone, one that also makes plans that it drops, and one that is exported and restored
    into a new learner between all calls. Passing is evidence, not proof.

    >>> import metacurl as mc
    >>> walk = mc.Dynamics([[[0, 1], [1, 1]], [[0, 0], [1, 0]]], horizon=3)
    >>> check_learner(lambda: mc.MetaCURL(walk))
    """
    if not (callable(make) and isinstance(make(), MetaCURL)):
        raise InputError("check_learner takes a function of no arguments that returns a MetaCURL")
    episodes = check.as_size(episodes, "episodes")
    plain = _policies(make(), episodes, seed)

    def dithered(learner: MetaCURL) -> MetaCURL:
        forecast = _objective(learner.dynamics, np.random.default_rng([seed, 1]))
        learner.plan(forecast, context="dropped")
        return learner

    def restored(learner: MetaCURL) -> MetaCURL:
        successor = make()
        successor.restore(storable(learner.export()))
        return successor

    def require_same(policies: Floats, fault: str, remedy: str) -> None:
        if (episode := check.first_true((policies != plain).any(axis=(1, 2, 3)))) is not None:
            raise InputError(f"from episode {episode + 1}, {fault}. {remedy}")

    require_same(
        _policies(make(), episodes, seed),
        "two new learners play differently",
        "Seed any randomness, and share no part between them",
    )
    require_same(
        _policies(make(), episodes, seed, before_plan=dithered),
        "a plan that was dropped changes later ones",
        "estimate, weights and propose must not change the state",
    )
    require_same(
        _policies(make(), episodes, seed, before_plan=restored, after_plan=restored),
        "a restored learner plays differently",
        "Export all that changes; with ArrayState, list it in state",
    )


def _policies(
    learner: MetaCURL,
    episodes: int,
    seed: int,
    before_plan: Callable[[MetaCURL], MetaCURL] = lambda learner: learner,
    after_plan: Callable[[MetaCURL], MetaCURL] = lambda learner: learner,
) -> Floats:
    """[T, N, X, A]: what a learner plays in random episodes."""
    dynamics, generator, policies = learner.dynamics, np.random.default_rng(seed), []
    for episode in range(episodes):
        learner, label = before_plan(learner), _LABELS[episode % len(_LABELS)]
        policies.append(learner.plan(_objective(dynamics, generator), context=label))
        learner = after_plan(learner)
        counts = generator.poisson(2.0, (dynamics.horizon, dynamics.outcomes))
        learner.observe(_objective(dynamics, generator), counts)
    return np.array(policies)


def _objective(dynamics: Dynamics, generator: np.random.Generator) -> Objective:
    return Tracking(generator.random(dynamics.shape[1:]), generator.random(dynamics.horizon))

"""The four kinds of part that a MetaCURL is made of, and what passes between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import MDP
from metacurl.model.validation import Floats
from metacurl.objectives import Objective
from metacurl.offline import Constraint
from metacurl.online.state import Arrays, Part


class Estimator(Part, Protocol):
    """Learns the transitions. `context` is the episode's label, or None."""

    def estimate(self, context: str | None) -> MDP:
        """The model expected in the coming episode. It must not change the state."""

    def update(self, counts: Floats, context: str | None) -> None:
        """Learn from an episode's counts [N, E], which have been checked."""


class Weighting(Part, Protocol):
    """Weighs sleeping experts. Those that a call does not name are asleep."""

    def weights(self, names: Sequence[str]) -> Floats:
        """Weights that sum to 1. It must not change the state."""

    def update(self, names: Sequence[str], losses: Floats, loss: float) -> None:
        """Charge each expert its loss. `loss` is that of their weighted average."""

    def forget(self, names: Sequence[str]) -> None:
        """These experts will never wake again."""


class BaseLearner(Part, Protocol):
    """The black box of Algorithm 1, made by a call `base_learner(dynamics, learning_rate)`."""

    @property
    def policy(self) -> ArrayLike:
        """What it would play in the coming episode, [N, X, A]."""

    def learn(self, objective: Objective, counts: Floats, initial: Floats) -> None:
        """Learn from an episode that began from the law `initial`."""


@dataclass(frozen=True, repr=False, eq=False)
class Request:
    """What the experts know before an episode."""

    estimate: MDP  # starts from the episode's initial law
    forecast: Objective | None
    context: str | None
    constraints: Sequence[Constraint]
    notes: Arrays  # empty; what the experts put here comes back in the Feedback


@dataclass(frozen=True, repr=False, eq=False)
class Feedback:
    """What the experts learn after it."""

    objective: Objective
    counts: Floats
    initial: Floats
    context: str | None
    proposals: Mapping[str, Floats]  # as they were averaged, so within the constraints
    losses: Mapping[str, float]
    notes: Arrays
    estimate: Callable[[str | None], MDP]  # for a context; it already holds these counts


class Experts(Part, Protocol):
    """Decides which experts live, and what each proposes.

    If it has an attribute `learns` that is False, its proposals are neither kept nor judged.
    """

    def propose(self, request: Request) -> Mapping[str, ArrayLike]:
        """A policy for each waking expert, by name. It must not change the state."""

    def learn(self, feedback: Feedback) -> Sequence[str]:
        """Learn from an episode, and return the names of the experts that have retired."""


def require_methods(part: object, role: str, methods: str) -> None:
    missing = [name for name in f"{methods} export restore".split() if not hasattr(part, name)]
    if missing or isinstance(part, type):
        lack = f"lacks {', '.join(missing)}" if missing else "is a class, not an instance"
        hint = "; subclass ArrayState for export and restore" if "export" in missing else ""
        raise InputError(f"the {role}, {part!r}, {lack}{hint}")

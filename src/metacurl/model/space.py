"""What a model has whatever its transitions: steps, states, actions and a start."""

import copy
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.layout import Layer, inner, outer
from metacurl.model.validation import Bools, Floats, Shape

MOST_PAIRS = 2**30  # steps x states x actions: 8 GiB for each policy or occupancy


class Space:
    """The common ground of `Dynamics` and `MDP`. Instances never change."""

    def __init__(self, shape: Shape, initial: ArrayLike, allowed: ArrayLike | None) -> None:
        self.shape = self.horizon, self.states, self.actions = shape
        if 0 in shape or self.horizon * self.states * self.actions > MOST_PAIRS:
            raise InputError(
                f"[N, X, A] = {shape}, but a model needs from 1 to {MOST_PAIRS:,} such entries"
            )
        self.initial = check.as_initial(initial, self.states)
        self.allowed = check.as_allowed(allowed, shape)
        self.forbidden: tuple[Layer, ...] = ()
        if not self.allowed.all():
            self.forbidden = (Layer.of(np.where(self.allowed, 0.0, np.inf), self.states),)

    def starting_from(self, initial: ArrayLike) -> Self:
        """The same model from another law over states, or from one state."""
        other = copy.copy(self)
        other.initial = check.as_initial(initial, self.states)
        return other

    @property
    def ever_allowed(self) -> Bools:
        """[X, A]: the pairs that are allowed at some step."""
        return np.logical_or.reduce(self.allowed.reshape(-1, self.states, self.actions))

    @cached_property
    def uniform(self) -> Floats:
        """The uniform policy in the inner layout, [N or 1, A, X]. Do not write to it."""
        allowed = self.allowed.reshape(-1, self.states, self.actions)
        return inner(allowed / allowed.sum(axis=2, keepdims=True))

    def uniform_policy(self) -> Floats:
        """The policy [N, X, A] that draws evenly among the allowed actions."""
        return outer(np.repeat(self.uniform, self.horizon // len(self.uniform), axis=0))

    def policy_of(self, occupancy: ArrayLike) -> Floats:
        """The policy that has this occupancy; uniform where a state has no mass."""
        pairs = check.as_nonnegative(occupancy, "occupancy")
        check.require_shape(pairs, "occupancy", NXA=self.shape)
        return outer(self.conditional(inner(pairs)))

    def conditional(self, pairs: Floats) -> Floats:
        """`policy_of` in the inner layout, unchecked."""
        mass = pairs.sum(axis=1, keepdims=True)
        empty = mass == 0
        policy = pairs / (mass + empty)
        np.copyto(policy, self.uniform, where=empty)
        return policy

    def checked_policy(self, policy: ArrayLike, name: str = "policy") -> Floats:
        """A caller's policy, [N, X, A] or [X, A], as a new array [N or 1, A, X]."""
        given = check.as_numbers(policy, name)
        check.require_shape(given, name, NXA=self.shape, XA=self.shape[1:])
        chances = inner(given)
        sums = chances.sum(axis=-2, keepdims=True)
        if not (chances.min() >= 0 and sums.max() < np.inf):
            check.as_nonnegative(given, name)
        check.require_unit_sums(sums[..., 0, :], name)
        if self.forbidden:
            taken = (given > 0) & ~self.allowed
            cause = "is {}, but that action is not allowed"
            check.refuse_where(taken, np.broadcast_to(given, taken.shape), name, cause)
        return (chances / sums).reshape(-1, self.actions, self.states)

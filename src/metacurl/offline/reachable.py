"""Leaving out of a problem the states that no policy can reach."""

from collections.abc import Sequence

import numpy as np

from metacurl.model import MDP
from metacurl.model.layout import Layer
from metacurl.model.space import Space
from metacurl.model.validation import Floats
from metacurl.objectives.terms import Form


class Reachable:
    """`mdp` is a model on its reachable states alone, or all of it if little would be saved."""

    def __init__(self, whole: MDP) -> None:
        self.whole = self.mdp = whole
        self._states, links = whole.links.reachable(whole.initial > 0, whole.horizon)
        if links is not whole.links:
            shape = whole.horizon, links.states, whole.actions
            space = Space(shape, whole.initial[self._states], whole.allowed[..., self._states, :])
            self.mdp = MDP(space, links, whole.weights)

    def form(self, form: Form) -> Form:
        if self.mdp is self.whole:
            return form
        return Form([term.within(self._states) for term in form.terms], form.constant)

    def cost(self, cost: Sequence[Layer]) -> Sequence[Layer]:
        if self.mdp is self.whole:
            return cost
        return [Layer(tables.take(self._states, -1), weights) for tables, weights in cost]

    def spread(self, pairs: Floats) -> Floats:
        """An occupancy of `mdp`, in the inner layout, as one of the whole model."""
        if self.mdp is self.whole:
            return pairs
        result = np.zeros((*pairs.shape[:2], self.whole.states))
        result[..., self._states] = pairs
        return result

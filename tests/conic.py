"""The same problems as conic programmes, solved by Clarabel through CVXPY."""

import cvxpy as cp
import numpy as np


class Programme:
    """Occupancies as a variable [N, X * A], under a dense kernel."""

    def __init__(self, kernel, initial, allowed=True):
        steps, states, actions, _ = kernel.shape
        self.pairs = cp.Variable((steps, states * actions), nonneg=True)
        self.states = self.pairs @ np.kron(np.eye(states), np.ones((actions, 1)))
        self.flow = [self.states[0] == initial]
        for n in range(steps - 1):
            self.flow.append(self.states[n + 1] == self.pairs[n] @ kernel[n].reshape(-1, states))
        forbidden = ~np.broadcast_to(allowed, (steps, states, actions)).reshape(steps, -1)
        if forbidden.any():
            self.flow.append(self.pairs[forbidden] == 0)

    def minimum(self, expression, limits=()):
        problem = cp.Problem(cp.Minimize(expression), [*self.flow, *limits])
        return problem.solve(solver=cp.CLARABEL)

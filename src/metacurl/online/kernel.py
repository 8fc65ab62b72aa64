"""Algorithm 3, the paper's estimate of the transition kernel."""

import numpy as np
from scipy import sparse

from metacurl.model import MDP, Dynamics
from metacurl.model import validation as check
from metacurl.model.packing import padded
from metacurl.model.validation import Bools, Floats
from metacurl.online.intervals import as_intervals, is_alive, require_memory
from metacurl.online.state import ArrayState
from metacurl.online.weighting import softmax


class KernelEstimator(ArrayState):
    """Sleeping EWA with eta = 1 for each (n, x, a), over the counts pooled since each start.

    The loss of a law q over next states, given the episode's own law f, is Eq. 12:
    -sum over y of (f(y) + 1/X) / 2 * log((q(y) + 1/X) / 2). Pairs with the same links have the
    same losses, so they share one estimate. Given `episodes`, a run that cannot fit in memory is
    refused at once.
    """

    state = ("episode", "starts", "counts", "regrets")

    def __init__(
        self, dynamics: Dynamics, intervals: str = "all", episodes: int | None = None
    ) -> None:
        self.dynamics, self.intervals = dynamics, as_intervals(intervals)
        self.settings = {"intervals": intervals}
        self._links = links = dynamics.links.with_own_codes()
        steps, outcomes = dynamics.horizon, dynamics.outcomes
        if episodes is not None:
            numbers = 4 * steps * (links.rows + outcomes) + 6 * links.most_links
            require_memory(numbers, check.as_size(episodes, "episodes"), intervals)
        tables = dynamics.links.tables
        self._to_links = [m[t.codes] for m, t in zip(dynamics.mixtures, tables, strict=True)]
        self._row_of_link = [table.row_of_link for table in tables]
        self._sum_rows = [
            sparse.csr_array((np.ones(len(r)), (r, np.arange(len(r)))), (links.rows, len(r)))
            for r in self._row_of_link
        ]
        # A row waits for the counts of the noises that it feels, or of any if it feels none.
        self._feels = [
            (rows @ shares)[:, :-1]
            for rows, shares in zip(self._sum_rows, self._to_links, strict=True)
        ]
        self.episode, self.starts = 0, np.zeros(0, np.int64)
        self.counts = np.zeros((0, steps, outcomes))  # since each start
        self.regrets = np.zeros((steps, links.rows, 0))

    def _laws(self, step: int, counts: Floats) -> tuple[Floats, Bools]:
        """From counts [K, E], the links' chances [links, K], and which rows have data [rows, K]."""
        table = step % len(self._to_links)
        extended = np.vstack((self.dynamics.law_from_counts(counts).T, np.ones(len(counts))))
        seen = np.empty(counts.T.shape)
        for source in self.dynamics.sources:
            seen[source] = counts[:, source].any(axis=1)
        return self._to_links[table] @ extended, self._feels[table] @ seen > 0

    def _average(self, step: int) -> tuple[Floats, Floats, Bools]:
        """The estimate [links], each expert's law [links, K], and who is awake [rows, K]."""
        # The last column has no counts, so it is the kernel of the uniform law.
        laws, awake = self._laws(step, np.pad(self.counts[:, step], ((0, 1), (0, 0))))
        awake[:, -1] = ~awake.any(axis=1)
        regrets = np.pad(self.regrets[step], ((0, 0), (0, 1)))
        weights = softmax(np.where(awake, regrets, -np.inf), axis=1)
        rows = self._row_of_link[step % len(self._to_links)]
        return np.vecdot(weights[rows], laws), laws[:, :-1], awake[:, :-1]

    def estimate(self, context: str | None = None) -> MDP:
        chances = [self._average(step)[0] for step in range(self.dynamics.horizon)]
        return MDP(self.dynamics, self._links, padded(chances))

    def update(self, counts: Floats, context: str | None = None) -> None:
        counts, floor = self.dynamics.checked_counts(counts), 1 / self.dynamics.states
        regrets = self.regrets.copy()
        for step in np.flatnonzero(counts.any(axis=1)).tolist():
            estimate, laws, awake = self._average(step)
            observed, seen = self._laws(step, counts[None, step])
            lead = (observed + floor) / 2 * np.log((laws + floor) / (estimate[:, None] + floor))
            regrets[step] += self._sum_rows[step % len(self._to_links)] @ lead * (awake & seen)
        self.episode += 1
        starts = np.append(self.starts, self.episode)
        alive = [is_alive(start, self.episode + 1, self.intervals) for start in starts.tolist()]
        self.starts = starts[alive]
        self.counts = (np.pad(self.counts, ((0, 1), (0, 0), (0, 0))) + counts)[alive]
        self.regrets = np.pad(regrets, ((0, 0), (0, 0), (0, 1))).compress(alive, axis=2)

    def __repr__(self) -> str:
        return f"KernelEstimator(episode={self.episode}, intervals={self.intervals!r})"

"""Sampling episodes, and turning what was logged into counts of the noise."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from metacurl.errors import InputError
from metacurl.model import validation as check
from metacurl.model.dynamics import Dynamics
from metacurl.model.validation import Floats, Ints

_MOST_EM_ROUNDS = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Episodes:
    """Trajectories of independent agents."""

    states: Ints  # [agents, N + 1]
    actions: Ints  # [agents, N]
    counts: Floats  # [N, E], of the noise that they met

    @property
    def transitions(self) -> Ints:
        """[agents, N, 3]: state, action and next state."""
        return np.stack((self.states[:, :-1], self.actions, self.states[:, 1:]), axis=-1)

    def __repr__(self) -> str:
        return "Episodes(agents={}, horizon={})".format(*self.actions.shape)


def _draw(chances: Floats, generator: np.random.Generator) -> Ints:
    running = chances.cumsum(axis=1)
    return (running <= generator.random((len(running), 1)) * running[:, -1:]).sum(axis=1)


def sample_episodes(
    dynamics: Dynamics, law: ArrayLike, policy: ArrayLike, *, agents: int = 1, seed: Any
) -> Episodes:
    """Run agents that each meet noise of their own. `seed` is a number or a NumPy generator."""
    laws, chances = dynamics.checked_law(law), dynamics.checked_policy(policy)
    agents, generator = check.as_size(agents, "agents"), np.random.default_rng(seed)
    states = np.empty((agents, dynamics.horizon + 1), np.int64)
    actions = np.empty((agents, dynamics.horizon), np.int64)
    counts = np.zeros((dynamics.horizon, dynamics.outcomes))
    states[:, 0] = generator.choice(dynamics.states, agents, p=dynamics.initial)
    for step in range(dynamics.horizon):
        table, mixture = dynamics.links.table(step), dynamics.mixture(step)
        actions[:, step] = _draw(chances[step % len(chances)].T[states[:, step]], generator)
        rows = table.row_of_pair[states[:, step], actions[:, step]]
        widths = np.diff(table.starts)[rows, None]
        offsets = np.arange(widths.max())
        links = table.starts[rows, None] + np.minimum(offsets, widths - 1)
        shares = _entries(mixture, table.codes[links], dynamics.outcomes)
        for source in dynamics.sources:
            options = np.arange(dynamics.outcomes)[source]
            noise = generator.choice(options, agents, p=laws[step % len(laws), source])
            counts[step] += np.bincount(noise, minlength=dynamics.outcomes)
            shares += _entries(mixture, table.codes[links], noise[:, None])
        taken = _draw(shares * (offsets < widths), generator)
        states[:, step + 1] = table.successors[links[:, 0] + taken]
    return Episodes(states, actions, counts)


def _entries(matrix: Any, rows: Ints, columns: ArrayLike) -> Floats:
    return matrix[rows.ravel(), np.broadcast_to(columns, rows.shape).ravel()].reshape(rows.shape)


def counts_from_noise(dynamics: Dynamics, noise: ArrayLike) -> Floats:
    """Counts [N, E] from the outcomes seen, [N] or [agents, N]; -1 marks a step not seen."""
    seen = check.as_indices(noise, "noise", dynamics.outcomes, lowest=-1)
    if seen.ndim not in (1, 2) or seen.shape[-1] != dynamics.horizon:
        raise InputError(
            f"noise has shape {seen.shape}, but must be [N] or [agents, N], N = {dynamics.horizon}"
        )
    cells = (seen + dynamics.outcomes * np.arange(dynamics.horizon))[seen >= 0]
    counts = np.bincount(cells, minlength=dynamics.horizon * dynamics.outcomes)
    return counts.reshape(dynamics.horizon, -1).astype(np.float64)


def counts_from_transitions(
    dynamics: Dynamics, transitions: ArrayLike, prior: ArrayLike | None = None
) -> Floats:
    """Expected counts [N, E] from logged (state, action, next state), [N, 3] or [agents, N, 3].

    Where several outcomes explain a move, it is shared among them by their posterior chance
    under the most likely law, found by expectation-maximisation. `prior`, a law such as the
    learner's present estimate, counts as one sample in that search and not in the result.
    A move that every outcome explains equally says nothing, and is not counted.
    """
    log = check.as_numbers(transitions, "transitions")
    if log.ndim not in (2, 3) or log.shape[-2:] != (dynamics.horizon, 3):
        raise InputError(
            f"transitions has shape {log.shape}, but must be [N, 3] or [agents, N, 3], "
            f"N = {dynamics.horizon}"
        )
    log = log.reshape(-1, dynamics.horizon, 3)
    likelihood, repeats = _likelihood(dynamics, log)
    shape = dynamics.horizon, dynamics.outcomes
    guess = np.zeros(shape) if prior is None else dynamics.checked_law(prior, "prior")
    # A trace of the uniform law lets an outcome that the prior rules out be seen.
    guess = guess + 1e-9
    law = dynamics.law_from_counts(np.broadcast_to(guess, shape))
    for _ in range(_MOST_EM_ROUNDS):
        counts = law * (likelihood.T @ (repeats / (likelihood @ law.ravel()))).reshape(shape)
        law, last = dynamics.law_from_counts(counts + guess), law
        if abs(law - last).max() < 1e-8:
            break
    return counts


def _likelihood(dynamics: Dynamics, log: Any) -> tuple[Any, Floats]:
    """Each distinct telling move's chance under each (step, outcome), and how often it was seen."""
    sizes = {"state": dynamics.states, "action": dynamics.actions, "next state": dynamics.states}
    state, action, successor = (
        check.as_indices(log[..., column], f"the {name} in transitions", size)
        for column, (name, size) in enumerate(sizes.items())
    )
    blocks, repeats = [], []
    for step in range(dynamics.horizon):
        table = dynamics.links.table(step)
        keys = table.row_of_link * dynamics.states + table.successors
        wanted = table.row_of_pair[state[:, step], action[:, step]] * dynamics.states
        wanted += successor[:, step]
        links = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        if (agent := check.first_true(keys[links] != wanted)) is not None:
            raise InputError(
                "transitions[{}, {}]: no outcome takes state {} under action {} to state {}".format(
                    agent, step, *log[agent, step]
                )
            )
        codes, seen = np.unique(table.codes[links], return_counts=True)
        shares = dynamics.mixture(step)[codes].toarray()
        chances = np.zeros((len(codes), dynamics.outcomes))
        for source in dynamics.sources:
            telling = np.ptp(shares[:, source], axis=1) > 1e-12
            chances[telling, source] = shares[telling, source] + shares[telling, -1:]
        blocks.append(sparse.csr_array(chances[chances.any(axis=1)]))
        repeats.append(seen[chances.any(axis=1)])
    return sparse.block_diag(blocks, format="csr"), np.concatenate(repeats).astype(np.float64)

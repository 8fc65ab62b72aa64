"""What the noise tracker holds possible, before it has seen anything.

Variances are in units of one episode's sampling noise, so that one grid serves every fleet.
"""

import numpy as np

from metacurl.model.validation import Floats

JUMPS = np.array([0, 0.02, 0.1, 0.5, 3, 20, 300])  # variance of a sudden change
DRIFTS = np.array([0, 1e-4, 1e-3, 1e-2, 0.1])  # variance of the change in slope, each episode
EFFECTS = np.array([0, 0.3, 10])  # variance of a label's effect
DISPERSIONS = np.array([1, 3, 12, 80, 800, 1e4])  # the noise, over that of independent samples

SLOPE_MEMORY = 0.9
EFFECT_DRIFT = 0.003  # of an effect's own variance, each episode
HAZARDS = (0.001, 0.015)  # the chance of a jump, each episode, in a still world and a changing one
FRESH_JUMP = 0.03  # the chance that a change is not of the same size as the last
FORGETTING = 3e-4  # the share of each posterior that goes back to its prior, each episode
TEMPERING = 0.9  # counts are not Gaussian, so their evidence is taken at less than face value
_SURE = 1 - 1e-9


def _mostly_first(options: int, chance: float) -> Floats:
    return np.append(chance, np.full(options - 1, (1 - chance) / (options - 1)))


class Hypotheses:
    """A filter for each (effect, drift, jump), and a prior over them for each band.

    Each world has a prior of its own. In a still one nothing drifts and samples are independent,
    and in some labels mean nothing. Claims about all bands at once are proved far sooner than
    each band could prove its own.
    """

    def __init__(self, bands: int, labelled: bool) -> None:
        effect = [_mostly_first(len(EFFECTS), chance) for chance in (_SURE, 0.6)]
        self.effect_prior = np.array(effect if labelled else [[1.0]])  # [kind of world, effect]
        grids = np.meshgrid(EFFECTS if labelled else [0.0], DRIFTS, JUMPS, indexing="ij")
        self.effect, self.drift, self.jump = (grid.ravel() for grid in grids)
        self.slope = self.drift / (1 - SLOPE_MEMORY**2)  # its variance in the long run
        # The faster a wave over the steps, the likelier it is to be absent.
        self.jump_prior = np.array(
            [_mostly_first(len(JUMPS), 1 - 0.8 * 0.5**band) for band in range(bands)]
        )
        drift = [_mostly_first(len(DRIFTS), chance) for chance in (_SURE, 0.3)]
        dispersion = [_mostly_first(len(DISPERSIONS), chance) for chance in (_SURE, 0.9)]
        prior = np.einsum(
            "ve,wd,bj,wr->bvwredj", self.effect_prior, drift, self.jump_prior, dispersion
        )
        # [band, direction, world, start, dispersion, filter], as the weights are
        self.prior = prior.reshape(bands, 1, -1, 1, len(DISPERSIONS), self.jump.size)

"""Revising the filters' prediction, for the habits of a world that they do not assume."""

import numpy as np

from metacurl.model.validation import Floats
from metacurl.online.state import ArrayState

_PAST = np.array([0.0, 0.9, 0.99])  # memories of the averages of past levels
_WEEK, _WEEK_MEMORY = 7, 0.9
_FEATURES = len(_PAST) + 4
_FIT_MEMORY, _ERROR_MEMORY = 0.995, 0.95
_DOUBT, _ROUNDS = 4.0, 4  # a coefficient within 2 * sqrt(_DOUBT) standard errors of 0 dies out


class Revision(ArrayState):
    """Regresses the errors of a predicted law [steps, K] on ways in which it may be too bold.

    Those lead back to earlier predictions, as after a freak episode; to the usual departure at
    this place in a cycle of seven episodes; and to the neighbouring steps and the mean of all.
    """

    state = ("episode", "past", "week", "moments", "usual_error")

    def __init__(self, steps: int, columns: int) -> None:
        self.episode, self.usual_error = 0, 0.0
        self.past = np.zeros((1 + len(_PAST), steps, columns))  # the level before last, then these
        self.week = np.zeros((_WEEK, steps, columns))
        self.moments = np.zeros((_FEATURES + 1, _FEATURES + 1))  # of the error and the features

    def _features(self, law: Floats, level: Floats) -> Floats:
        features = np.zeros((_FEATURES, *law.shape))
        features[0] = law.mean(axis=0) - law
        features[1] = (np.roll(law, 1, axis=0) + np.roll(law, -1, axis=0)) / 2 - law
        if self.episode >= _WEEK:
            features[2] = self.week[self.episode % _WEEK] - self.week.mean(axis=0)
        if self.episode:
            features[3:] = self.past - level
        return features.reshape(_FEATURES, -1)

    def change(self, law: Floats, level: Floats) -> Floats:
        """What to add to a predicted `law`. `level` is the prediction for no label."""
        return (self._coefficients(law.size) @ self._features(law, level)).reshape(law.shape)

    def _coefficients(self, entries: int) -> Floats:
        """Each round takes a coefficient's square for its prior variance, so weak ones go to 0."""
        products, coefficients = self.moments[1:, 1:], np.full(_FEATURES, 0.3)
        episodes = (1 - _FIT_MEMORY**self.episode) / (1 - _FIT_MEMORY)
        noise = self.moments[0, 0] / max(entries * episodes, 1)
        for _ in range(_ROUNDS):
            ridge = _DOUBT * noise / (coefficients**2 + 1e-12) + 0.005 * products.diagonal()
            coefficients = np.linalg.solve(products + np.diag(ridge + 1e-30), self.moments[0, 1:])
        return coefficients

    def update(self, law: Floats, level: Floats, seen: Floats) -> None:
        rows = np.vstack(((seen - law).ravel(), self._features(law, level)))
        products = rows @ rows.T
        error = float(products[0, 0])
        self.usual_error += (1 - _ERROR_MEMORY if self.episode else 1) * (error - self.usual_error)
        # No episode's errors count for more than 1, or a few upheavals would spoil the quiet ones.
        self.moments = _FIT_MEMORY * self.moments + products / (error + self.usual_error + 1e-20)
        weeks, day = divmod(self.episode, _WEEK)
        self.week = self.week.copy()
        self.week[day] += max(1 - _WEEK_MEMORY, 1 / (weeks + 1)) * (seen - self.week[day])
        self.episode += 1
        shares = np.maximum(1 - _PAST, 2 / (self.episode + 1))[:, None, None]
        averages = self.past[1:] + shares * (level - self.past[1:])
        self.past = np.concatenate(([self.past[1] if self.episode > 1 else level], averages))

    def recombine(self, shares: Floats) -> None:
        """Move to new columns, of which old column i gives shares[i, j] to new column j."""
        self.past, self.week = self.past @ shares, self.week @ shares

"""The noise tracker, against the laws that its counts were drawn from."""

import numpy as np
import pytest
from scipy import stats

import metacurl as mc
from metacurl.online import NoiseTracker

HOURS = np.arange(24)
PROFILE = 0.3 + 0.2 * np.sin(2 * np.pi * HOURS / 24)


def coin(chance):
    return np.column_stack((1 - chance, chance))


def follow(laws, samples, labels=None, seed=0):
    """The predictions [T, N, E] made before each episode, and the counts."""
    rng, tracker, predictions = np.random.default_rng(seed), NoiseTracker(*laws[0].shape), []
    counts = [rng.multinomial(samples, law) for law in laws]
    for day, seen in enumerate(counts):
        predictions.append(tracker.law(labels and labels[day]))
        tracker.update(seen, labels and labels[day])
    assert np.min(predictions) > 0
    np.testing.assert_allclose(np.sum(predictions, axis=2), 1)
    return np.array(predictions), np.array(counts)


def error(predictions, laws):
    return np.mean((np.array(predictions) - laws) ** 2)


def window(counts, length):
    """Predictions for the last 30 episodes, from the `length` before each."""
    sums = np.array([counts[:day][-length:].sum(axis=0) for day in range(-30, 0)])
    return sums / sums.sum(axis=2, keepdims=True)


ROUGH = np.random.default_rng(0).dirichlet(np.ones(4), 24)
WORLDS = {
    "flat": (lambda day: np.tile([0.6, 0.3, 0.1], (24, 1)), 0.2),
    "smooth": (lambda day: coin(PROFILE), 0.6),
    "rough": (lambda day: ROUGH, 1.1),
    "drifting": (lambda day: coin(np.roll(PROFILE, 6) + 0.004 * day), 0.5),
    "jumped": (lambda day: coin(PROFILE + 0.3 * (day >= 45)), 0.6),
}


@pytest.mark.parametrize(("law_of", "bound"), WORLDS.values(), ids=WORLDS)
def test_it_matches_or_beats_the_best_window(law_of, bound):
    laws = [law_of(day) for day in range(80)]
    predictions, counts = follow(laws, 5)
    best = min(error(window(counts, length), laws[-30:]) for length in (2, 4, 8, 16, 32, 80))
    assert error(predictions[-30:], laws[-30:]) < bound * best


@pytest.mark.parametrize("outcomes", [2, 3000])
def test_a_rare_event_is_not_overstated_after_one_episode(outcomes):
    law = np.append(0.99, np.full(outcomes - 1, 0.01 / (outcomes - 1)))
    predictions, counts = follow([np.tile(law, (24, 1))] * 2, 50)
    seen = counts[0, :, 1:].sum() / counts[0].sum()
    assert 1 - predictions[1, :, 0].mean() == pytest.approx(seen, rel=0.15)


def test_many_outcomes_are_followed_through_a_jump():
    def requests(level):
        chances = stats.poisson.pmf(np.arange(200), level * 100 * PROFILE[:, None])
        return chances / chances.sum(axis=1, keepdims=True)

    laws = [requests(1 + (day >= 30)) for day in range(45)]
    predictions, _ = follow(laws, 30)
    for day in (29, 44):
        np.testing.assert_allclose(
            predictions[day] @ np.arange(200), laws[day] @ np.arange(200), rtol=0.12
        )
        assert abs(predictions[day] - laws[day]).sum(axis=1).mean() < 0.35


def test_noise_that_all_samples_share_is_averaged_and_not_chased():
    rng = np.random.default_rng(0)
    laws = [coin(PROFILE * rng.uniform(0.7, 1.3)) for _ in range(80)]
    predictions, _ = follow(laws, 5000)
    assert error(predictions[-30:], coin(PROFILE)) < 0.2 * error(laws, coin(PROFILE))


def test_rows_with_no_samples_do_not_hold_the_others_back():
    predictions, _ = follow([coin(PROFILE)] * 40, np.where(HOURS % 3, 200, 0))
    assert abs(predictions[-1] - coin(PROFILE))[HOURS % 3 > 0].max() < 0.025


def test_labels_keep_their_profiles_and_share_a_shift():
    def law_of(day):
        return coin((PROFILE if day % 7 < 5 else PROFILE[::-1]) + 0.2 * (day >= 35))

    laws = [law_of(day) for day in range(41)]
    predictions, _ = follow(laws, 200, [str(day % 7) for day in range(41)])
    assert np.sqrt(error(predictions[28:35], laws[28:35])) < 0.02
    assert np.sqrt(error(predictions[36:], laws[36:])) < 0.04  # only a Monday had shown the shift


def test_a_weekly_cycle_is_found_without_labels():
    laws = [coin(PROFILE if day % 7 < 5 else PROFILE[::-1]) for day in range(70)]
    predictions, counts = follow(laws, 25)
    assert error(predictions[-30:], laws[-30:]) < 0.3 * error(window(counts, 70), laws[-30:])


def test_where_freak_episodes_recur_the_next_one_is_taken_for_no_jump():
    freaks = [10, 22, 31, 45, 55]
    laws = [coin(PROFILE + 0.4 * (day in freaks)) for day in range(57)]
    predictions, _ = follow(laws, 100)
    assert abs(predictions[56] - laws[56]).mean() < 0.4 / 2


def test_a_random_label_costs_next_to_nothing():
    laws, labels = [coin(PROFILE)] * 60, np.random.default_rng(0).choice(list("abc"), 60).tolist()
    plain, labelled = (error(follow(laws, 5, each)[0][16:], laws[16:]) for each in (None, labels))
    assert labelled < 1.1 * plain


@pytest.mark.parametrize("seed", range(6))
def test_any_counts_give_a_law_and_a_state_that_restores(seed):
    rng = np.random.default_rng(seed)
    shape = [(1, 2), (3, 9), (5, 40), (17, 3), (2, 8), (4, 1)][seed]
    tracker = NoiseTracker(*shape)
    for _ in range(20):
        counts = rng.random(shape) * (rng.random(shape) < rng.random()) * 10 ** rng.uniform(-12, 12)
        label, twin = [None, "a", "b"][rng.integers(3)], NoiseTracker(*shape)
        twin.restore(tracker.export())
        for each in (tracker, twin):
            each.update(counts, label)
        np.testing.assert_array_equal(tracker.law("a"), twin.law("a"))
        np.testing.assert_allclose(tracker.law().sum(axis=1), 1)
        assert tracker.law().min() > 0


def test_bad_counts_and_foreign_state_are_refused():
    tracker = NoiseTracker(2, 3)
    with pytest.raises(mc.InputError, match=r"counts\[1, 2\] is -1"):
        tracker.update([[0, 0, 0], [0, 0, -1]])
    with pytest.raises(mc.InputError, match="not the state of"):
        tracker.restore(NoiseTracker(2, 4).export())
    assert tracker.episode == 0

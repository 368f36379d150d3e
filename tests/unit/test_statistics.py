import numpy as np
import pytest

from vil_sim.evaluation import statistics

SCENES = [str(index // 8) for index in range(200)]


def test_intervals_cover_the_true_value_when_scenes_differ():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        probabilities = rng.beta(4, 1, 25).repeat(8)
        standard = (rng.random(200) < probabilities).astype(float)
        varied = standard * (rng.random(200) < 0.9)
        estimates = (
            (statistics.estimate_rate(standard, SCENES), 0.8),
            (statistics.estimate_mean(probabilities, SCENES), 0.8),
            (statistics.estimate_ratio(varied, standard, SCENES), 0.9),
        )
        covered.append(
            [estimate.low <= true_value <= estimate.high for estimate, true_value in estimates]
        )
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.035)


def test_a_perfect_score_still_has_an_interval():
    estimate = statistics.estimate_rate(np.ones(160), SCENES[:160])
    assert (estimate.low, estimate.high) == pytest.approx((0.8389, 1), abs=1e-4)
    assert statistics.estimate_mean(np.ones(1), ["a"]).low is None


def test_paired_t_test_matches_the_closed_form():
    t, p = statistics.run_paired_t_test(np.array([1, 2, 2.5, 3.5]), ["a", "b", "c", "c"])
    assert t == pytest.approx(2 * 3**0.5) and p == pytest.approx(1 - t / (t**2 + 2) ** 0.5)
    assert statistics.run_paired_t_test(np.zeros(2), ["a", "b"]) is None


@pytest.mark.parametrize("spread", [0, 0.05])
def test_sampling_noise_is_subtracted_from_the_grid_spread(spread):
    rng, offsets = np.random.default_rng(1), np.linspace(-1, 1, 25)[:, None]
    probabilities = rng.choice((0.2, 0.6, 0.9), 100) + spread * offsets / offsets.std(ddof=1)
    estimates = [
        statistics.estimate_spread(rng.random((25, 100)) < probabilities) for _ in range(200)
    ]
    with_noise, without_noise = np.sqrt(np.mean(np.square(estimates), axis=0))
    assert with_noise == pytest.approx(np.hypot(spread, 0.04), abs=0.004)
    assert without_noise == pytest.approx(spread, abs=0.003 if spread else 0.02)

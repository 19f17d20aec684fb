import math
from itertools import combinations

import numpy as np
import pytest

from agents.evaluation.ratings import fit_ratings
from agents.evaluation.statistics import Decision, Pairs, Rate, elo_of, wilson_interval


def score_interval(scores):
    return Pairs(scores).interval()


def fit(players, scores, known=None):
    return fit_ratings(players, {two: Pairs(list(each)) for two, each in scores.items()}, known)


def rate_against(opponents, scores):
    matches = {(0, number): each for number, each in enumerate(scores, 1)}
    return fit(1 + len(opponents), matches, dict(enumerate(opponents, 1)))[0]


def simulated_pairs(rng, shape, lead, draw_margin, colour_bias):
    """Each opening favours one colour by a random amount, and close games are drawn."""
    bias = rng.normal(0, colour_bias, shape)
    games = [lead + sign * bias + rng.logistic(size=shape) for sign in (1, -1)]
    return sum((game > draw_margin) / 4 + (game > -draw_margin) / 4 for game in games)


def test_known_values():
    assert elo_of(10 / 11) == pytest.approx(400)
    assert (elo_of(0), elo_of(0.5), elo_of(1)) == (-math.inf, 0, math.inf)
    assert wilson_interval(0.5, 100) == pytest.approx((0.4038, 0.5962), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)


def test_equal_pairs_narrow_the_interval_but_never_close_it():
    low, high = score_interval([0.5] * 100)
    assert score_interval([0, 1] * 50)[0] < low < 0.49 < 0.51 < high


@pytest.mark.parametrize("lead", [0, 1.5, 6])
@pytest.mark.parametrize("kind", [(0, 0), (3, 1), (0.5, 4)])
def test_the_interval_covers_the_true_score(lead, kind):
    rng = np.random.default_rng(0)
    truth = simulated_pairs(rng, 100_000, lead, *kind).mean()
    intervals = map(score_interval, simulated_pairs(rng, (500, 156), lead, *kind).tolist())
    coverage = np.mean([low <= truth <= high for low, high in intervals])
    assert 0.92 <= coverage <= (0.99 if lead == 0 else 1)


def test_the_joint_fit_recovers_ratings_with_honest_intervals():
    rng, strengths = np.random.default_rng(0), [0, 0.4, 1, 2]

    def play(pairs):
        scores = {
            (a, b): simulated_pairs(rng, pairs, strengths[a] - strengths[b], 0, 0)
            for a, b in combinations(range(4), 2)
        }
        return fit(4, scores)

    truth = np.array([rating.elo for rating in play(50_000)])
    assert truth - truth[0] == pytest.approx(np.array(strengths) * 400 / math.log(10), abs=4)
    low, high = np.array([[rating.interval for rating in play(156)] for _ in range(150)]).T
    assert 0.92 <= np.mean((truth >= low.T) & (truth <= high.T)) <= 0.98


def test_one_hopeless_player_does_not_blur_the_others():
    ratings = fit(3, {(0, 1): [0.5, 0.75] * 78, (0, 2): [1] * 156, (1, 2): [1] * 156})
    assert ratings[0].interval[0] > ratings[1].interval[1]
    assert ratings[1].interval[0] > ratings[2].interval[1] > ratings[2].interval[0] > -math.inf


def test_a_long_chain_of_perfect_scores_converges():
    ratings = fit(64, dict.fromkeys(combinations(range(64), 2), (1,) * 156))
    assert (np.diff([rating.elo for rating in ratings]) < -400).all()
    assert np.isfinite([rating.interval for rating in ratings]).all()


def test_a_rating_among_fixed_opponents_is_recovered_with_an_honest_interval():
    rng, opponents, truth = np.random.default_rng(0), [0, 1000, 1300, 2500], 1200
    leads = (truth - np.array(opponents)) * math.log(10) / 400
    ratings = [
        rate_against(opponents, [simulated_pairs(rng, 156, lead, 0, 0).tolist() for lead in leads])
        for _ in range(150)
    ]
    assert np.mean([rating.elo for rating in ratings]) == pytest.approx(truth, abs=5)
    assert 0.91 <= np.mean([low <= truth <= high for _, (low, high) in ratings]) <= 0.99


def test_a_clean_sweep_of_the_ladder_has_a_finite_rating_beyond_its_end():
    best, worst = (rate_against([0, 1000], [[score] * 156] * 2) for score in (1, 0))
    assert -math.inf < worst.interval[0] < worst.elo < 0
    assert 1000 < best.elo < best.interval[1] < math.inf


def test_opponents_that_play_alike_are_no_further_evidence():
    scores = simulated_pairs(np.random.default_rng(0), 156, 0, 0, 0)
    one, ten = (rate_against([0] * copies, [scores] * copies) for copies in (1, 10))
    assert ten.interval == pytest.approx(one.interval, abs=2)


def test_moves_of_one_game_that_go_wrong_together_are_one_sample():
    together = [Decision(game, (game, ply), game < 5) for game in range(20) for ply in range(30)]
    assert Rate.among("", together).interval == pytest.approx(wilson_interval(0.25, 20))
    apart = [Decision(game, game, game < 5) for game in range(20)]
    assert Rate.among("", apart).interval == pytest.approx(wilson_interval(0.25, 20))

import numpy as np
import pytest
import torch

from checkers_env.adapters.frozen import FrozenPolicy

OBS = np.zeros((4000, 7, 8, 8), np.float32)
MASK = np.tile(np.isin(np.arange(128), [8, 9]), (len(OBS), 1))


def policy_with(scores, temperature=0.0, seed=0):
    """Scores actions 8 and 9 as given, and every illegal action higher."""
    network = torch.nn.Linear(1, 128)
    network.bias.data[:] = 1e9
    network.bias.data[8:10] = torch.tensor(scores)
    return FrozenPolicy(
        network, lambda net, obs, _: net.bias.expand(len(obs), -1), temperature, seed
    )


@pytest.mark.parametrize(("scores", "best"), [([0.0, 1.0], 9), ([-np.inf, -np.inf], 8)])
def test_it_plays_the_best_legal_action(scores, best):
    assert policy_with(scores)(OBS[:2], MASK[:2]).tolist() == [best, best]


def test_it_samples_the_softmax_from_its_seed():
    first, again = (policy_with([0.0, 2 * np.log(3)], temperature=2)(OBS, MASK) for _ in range(2))
    assert set(first) == {8, 9}
    assert (first == 9).mean() == pytest.approx(0.75, abs=0.03)
    np.testing.assert_array_equal(first, again)


def test_misuse_is_named():
    with pytest.raises(ValueError, match="NaN"):
        policy_with([0.0, np.nan])(OBS[:1], MASK[:1])
    with pytest.raises(ValueError, match=r"obs\[B, 7, 8, 8\]"):
        policy_with([0.0, 1.0])(OBS[0], MASK[0])
    with pytest.raises(ValueError, match="temperature"):
        policy_with([0.0, 1.0], temperature=-1)

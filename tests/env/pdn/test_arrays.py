import gymnasium
import numpy as np
import pytest

from checkers_env import pdn

DOUBLE_JUMP = '[FEN "B:W14,23,29:B1,9"] 1. 9x27 29-25'


def test_rows_are_what_the_environment_shows():
    arrays = pdn.to_arrays(pdn.parse(f"{DOUBLE_JUMP} 0-1"))
    env = gymnasium.make("checkers_env:Checkers-v0", opponent=None, on_illegal="raise")
    obs, info = env.reset(options={"fen": "B:W14,23,29:B1,9"})
    for observation, mask, action, _ in zip(*arrays, strict=True):
        np.testing.assert_array_equal(observation, obs)
        np.testing.assert_array_equal(mask, info["action_mask"])
        obs, *_, info = env.step(action)
    assert env.unwrapped.board.fen() == "B:W25:B1,27"
    assert [array.dtype for array in arrays] == [np.float32, np.bool_, np.int64, np.float32]
    assert all(array.flags.writeable for array in arrays)


@pytest.mark.parametrize(
    ("text", "results"),
    [
        (f"{DOUBLE_JUMP} 1-0 1. 11-15 22-18 0-1", [1, 1, -1, -1, 1]),
        (f"{DOUBLE_JUMP} 1/2-1/2", [0, 0, 0]),
        (f"{DOUBLE_JUMP} *", [np.nan] * 3),
        ('[FEN "W:W18:B9"] 1... 18-14 2. 9x18 *', [-1, 1]),
    ],
)
def test_the_result_is_the_movers(text, results):
    np.testing.assert_array_equal(pdn.to_arrays(pdn.parse(text)).result, results)


def test_no_moves_give_empty_arrays():
    shapes = [array.shape for array in pdn.to_arrays(pdn.Game())]
    assert shapes == [(0, 7, 8, 8), (0, 128), (0,), (0,)]


def test_a_path_is_not_games():
    with pytest.raises(ValueError, match=r"pdn\.read"):
        pdn.to_arrays("games.pdn")

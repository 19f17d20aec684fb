import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

import checkers_env
from checkers_env import Board, IllegalActionWarning, IllegalMoveError, Rules, Termination
from tests.env.adapters.games import WINNING_DOUBLE_JUMP
from tests.playing import DOUBLE_JUMP, ENV_ID, any_legal

pettingzoo = pytest.importorskip("pettingzoo")
conformance = pytest.importorskip("pettingzoo.test")


def started(fen=None, **options):
    env = checkers_env.aec_env(**options)
    env.reset(seed=0, options={"fen": fen})
    return env


def play(env, move):
    """Returns who acted at each hop."""
    actors = []
    for action in env.board.actions(move):
        actors.append(env.agent_selection)
        env.step(action)
    return actors


def final_rewards(env):
    rewards = {}
    for agent in env.agent_iter():
        _, rewards[agent], terminated, truncated, _ = env.last()
        assert (terminated, truncated) == (True, False)
        env.step(None)
    return rewards


@pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")  # advice on names and dict spaces
def test_pettingzoo_accepts_it():
    conformance.api_test(checkers_env.aec_env(on_illegal="raise"), num_cycles=300)
    conformance.seed_test(lambda: checkers_env.aec_env(opening="three-move"), num_cycles=100)
    conformance.render_test(checkers_env.aec_env)


def test_the_registered_id_takes_options():
    env = pettingzoo.make("aec", "checkers_env/Checkers-v0", opening=["W:WK27:B5"])
    env.reset()
    assert env.agent_selection == "white"


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import pettingzoo, checkers_env",
        "import checkers_env; assert 'pettingzoo' not in sys.modules; "
        "importlib.util.find_spec('pettingzoo'); import pettingzoo.utils",
    ],
)
def test_it_is_registered_in_either_order_of_imports(imports):
    make = "pettingzoo.make('aec', 'checkers_env/Checkers-v0')"
    code = f"import importlib.util, sys; {imports}; {make}"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


def test_one_agent_acts_through_a_multi_jump():
    env = started(DOUBLE_JUMP)
    assert play(env, "9x18x27") == ["black", "black"]
    assert env.agent_selection == "white"
    assert env.rewards == {"black": 0, "white": 0}


@pytest.mark.parametrize(
    ("fen", "move", "rules", "rewards"),
    [
        (WINNING_DOUBLE_JUMP, "9x18x27", None, {"black": 1, "white": -1}),
        ("W:W18:B14", "18x9", None, {"black": -1, "white": 1}),
        ("B:WK32:BK1", "1-5", Rules(quiet_plies=1), {"black": 0, "white": 0}),
    ],
)
def test_both_players_get_their_final_reward(fen, move, rules, rewards):
    env = started(fen, rules=rules)
    play(env, move)
    assert env.rewards == rewards
    assert all(env.observe(agent)["action_mask"].all() for agent in env.agents)
    assert final_rewards(env) == rewards
    with pytest.raises(ResetNeeded):
        env.step(None)


def test_an_illegal_action_forfeits_or_raises():
    env = started()
    with pytest.warns(IllegalActionWarning):
        env.step(127)
    assert env.infos["white"]["termination"] == Termination.FORFEIT
    assert final_rewards(env) == {"black": -1, "white": 1}

    env = started(on_illegal="raise")
    with pytest.raises(IllegalMoveError):
        env.step(127)
    assert play(env, "11-15") == ["black"]


def test_the_waiting_agent_sees_its_own_frame_and_no_actions():
    env = started("B:W21,K14:B1,K30")
    seen = env.observe("white")
    np.testing.assert_array_equal(seen["observation"], Board("W:W21,K14:B1,K30").observation())
    assert not seen["action_mask"].any()
    assert [env.infos[agent]["player"] for agent in env.agents] == [0, 1]


def test_it_plays_as_the_gymnasium_environment_does():
    env, rng = started(), np.random.default_rng(0)
    twin = gymnasium.make(ENV_ID, opponent=None)
    (obs, info), over = twin.reset(), False
    while not over:
        seen = env.last()[0]
        np.testing.assert_array_equal(seen["observation"], obs)
        np.testing.assert_array_equal(seen["action_mask"], info["action_mask"])
        action = any_legal(rng, seen["action_mask"])
        seen["observation"][:] = seen["action_mask"][:] = 0  # the caller's own copies
        assert env.last()[0]["action_mask"][action]
        env.step(action)
        obs, reward, over, _, info = twin.step(action)
    assert env.rewards[env.possible_agents[info["actor"]]] == reward


def test_it_copies_in_mid_jump():
    env = started(WINNING_DOUBLE_JUMP)
    first, second = env.board.actions("9x18x27")
    env.step(first)
    for twin in copy.deepcopy(env), pickle.loads(pickle.dumps(env)):
        twin.step(second)
        assert twin.rewards["black"] == 1
    assert env.board.jumping == 18


def test_misuse_is_named():
    env = checkers_env.aec_env()
    for call in env.last, env.agent_iter, lambda: env.step(0), lambda: env.observe("black"):
        with pytest.raises(ResetNeeded, match="reset"):
            call()
    with pytest.raises(ValueError, match="'black', 'white'"):
        started().observe("player_0")

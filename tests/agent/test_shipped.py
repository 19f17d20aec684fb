"""The agents that come with the package, and the recipe that makes them."""

import pytest
import torch

import agents
from agents import checkpoints
from recipes import shipped_agents
from tests.agent.training.runs import EXPERT


def test_the_first_agent_keeps_its_name():
    checkpoint = checkpoints.read(checkpoints.find("pretrained-1"))
    assert checkpoint.description["sha256"].startswith("b4d6a31b99a9ad71")


def test_every_file_is_small():
    assert max(path.stat().st_size for path in checkpoints.shipped().values()) < 6_000_000


def test_the_american_policy_is_strong():
    assert agents.match("pretrained", "alphabeta:4", openings="two-move").score > 0.7


@pytest.mark.parametrize("game", ["russian", "brazilian", "international"])
def test_a_large_policy_beats_the_first_one_and_keeps_its_engine(game):
    new, old = agents.load(f"pretrained-{game}"), agents.load(f"pretrained-{game}-1")
    evaluators = (each.network.evaluator.state_dict() for each in (new, old))
    torch.testing.assert_close(*evaluators, atol=0, rtol=0)
    assert {weight.dtype for weight in new.network.parameters()} == {torch.float32}
    assert new.network.policy.sizes == shipped_agents.LARGE_POLICY
    assert agents.match(new, old, openings="held-out").score > 0.55


@pytest.mark.slow
def test_the_recipe_runs_its_stages_and_ships_the_last_that_won(tmp_path, monkeypatch):
    stage = shipped_agents.STAGES["brazilian"]["large"]
    brief = shipped_agents.policy(1, boards=8, rollout=2, depth=1, batch_size=16)
    stages = {"expert": {"algo": EXPERT, "steps": 1}, "large": stage | brief}
    monkeypatch.setitem(shipped_agents.STAGES, "brazilian", stages)
    monkeypatch.setattr(shipped_agents, "_PAIRS", 4)
    shipped_agents.main("brazilian", tmp_path)
    made, last = (agents.load(tmp_path / each).network for each in ("agent.safetensors", "large"))
    torch.testing.assert_close(made.state_dict(), last.state_dict(), atol=1e-4, rtol=1e-3)
    first = agents.load(tmp_path / "expert").network
    torch.testing.assert_close(made.evaluator.state_dict(), first.evaluator.state_dict())

"""A subclass of an algorithm's settings adds terms to its loss."""

import math
import runpy
from dataclasses import asdict
from pathlib import Path

import pytest
import torch
from torch import nn

import agents
from tests.agent.training.runs import EXPERT, SMALL, rows_of, train

ALGORITHMS = {
    "expert": EXPERT,
    "alphazero": agents.AlphaZero(**SMALL, simulations=2),
    "distill": agents.Distillation(depth=1, pieces=3, boards=16, rollout=8, batch_size=64),
    "supervised": agents.Supervised(data="games.pdn", held_out=0, batch_size=64, batches=2),
}
SHORT_GAME = "B:W18,31:B9,10,11"


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(448, 129)
        self.plies = nn.Parameter(torch.zeros(()))

    def forward(self, obs):
        out = self.linear(obs.flatten(1))
        return out[:, :128], out[:, 128].tanh(), {"plies": self.plies.expand(len(obs))}


def with_loss(algo, loss):
    return type("Mine", (type(algo),), {"loss": loss})(**asdict(algo))


@pytest.mark.parametrize("name", ALGORITHMS)
def test_a_term_trains_a_further_head_and_is_logged(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "games.pdn").write_text('[FEN "B:W14,23:B9"] 1. 9x18x27 *')
    results = []

    def loss(self, outputs, batch):
        assert outputs["logits"].shape == (len(batch["obs"]), 128)
        assert batch["policy"].shape == batch["actions"].shape
        known = batch["result"].isfinite()
        assert (known == (batch["plies_left"] >= 1)).all()
        results.extend(batch["result"][known].tolist())
        return {"plies_loss": (outputs["plies"] - batch["plies_left"])[known].square().sum()}

    head = TwoHeads()
    network = agents.networks.WithEvaluator(head) if name == "distill" else head
    algo = with_loss(ALGORITHMS[name], loss)
    train(tmp_path / "run", algo=algo, network=network, opening=SHORT_GAME, opponents=[])
    assert 1 in results
    assert head.plies > 0
    assert max(row.get("plies_loss", 0) for row in rows_of(tmp_path / "run")) > 0


@pytest.mark.parametrize(
    ("terms", "message"),
    [(torch.zeros(()), "a dict of scalar tensors"), ({"value_loss": torch.zeros(())}, "rename")],
)
def test_what_is_no_new_term_is_refused(terms, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(tmp_path, algo=with_loss(EXPERT, lambda *_: terms), opponents=[])


@pytest.mark.slow
def test_the_example_trains_both_heads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["further_heads.py", "--steps", "60000"])
    runpy.run_path(str(Path(__file__).parents[3] / "examples/further_heads.py"))
    _, _, early, *_, last = rows_of(tmp_path / "runs/heads")
    assert 0 < last["wdl_loss"] < math.log(3)
    assert 0 < last["moves_left_loss"] < early["moves_left_loss"]

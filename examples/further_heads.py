"""AlphaZero on 6x6 with two further heads: win, draw or loss, and the plies that are left."""

import argparse

from torch import nn
from torch.nn import functional

import agents


class Heads(nn.Module):
    def __init__(self):
        super().__init__()
        self.trunk = nn.Sequential(nn.Flatten(), nn.Linear(252, 256), nn.ReLU(), nn.Linear(256, 77))

    def forward(self, obs):
        logits, value, wdl, plies = self.trunk(obs).split([72, 1, 3, 1], 1)
        return logits, value[:, 0].tanh(), {"wdl": wdl, "log_plies": plies[:, 0]}


class WithHeads(agents.AlphaZero):
    def loss(self, outputs, batch):
        known = batch["result"].isfinite()  # only games that ended within the replay window
        result = (1 - batch["result"][known]).long()
        wdl = functional.cross_entropy(outputs["wdl"][known], result, reduction="none")
        error = outputs["log_plies"][known] - batch["plies_left"][known].log()
        count = known.sum().clamp(min=1)
        return {"wdl_loss": wdl.sum() / count, "moves_left_loss": 0.1 * error.abs().sum() / count}


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=300_000)
steps = parser.parse_args().steps
algo = WithHeads(boards=256, replay=4, patience=1000)
config = agents.TrainConfig(out="runs/heads", variant="american-6x6", algo=algo, steps=steps)
agents.train(config, network=Heads)

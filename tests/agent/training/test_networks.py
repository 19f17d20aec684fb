"""Every algorithm takes any network, in any game that it can play."""

import json

import numpy as np
import pytest
import torch
from torch import nn

import agents
from agents import checkpoints
from agents.networks import MLP, ConvNet, ExpertNet, HopNet, dark_squares
from agents.training.parts.soap import Soap
from checkers_env import Board, Rules
from checkers_env.variants import VARIANTS
from tests.agent.training.runs import (
    EXPERT,
    Tiny,
    both_algorithms,
    interrupted,
    train,
    weights,
)


@both_algorithms
@pytest.mark.slow
def test_a_class_is_built_under_the_seed_and_resumes_exactly(algo, tmp_path):
    unbroken = train(tmp_path / "a", algo=algo, network=Tiny)
    torch.rand(1)
    interrupted(tmp_path / "b", 2, algo=algo, network=Tiny)
    with pytest.raises(ValueError, match=r"your own network, a 'Tiny'.*--network"):
        train(tmp_path / "b", resume=True)
    train(tmp_path / "b", resume=True, network=Tiny)
    assert weights(agents.load(tmp_path / "b", network=Tiny)) == weights(unbroken)
    assert checkpoints.read(checkpoints.find(tmp_path / "b")).own_network == "Tiny"
    assert weights(train(tmp_path / "c", algo=algo, network=Tiny, seed=1)) != weights(unbroken)
    [norm] = (each for each in unbroken.network.modules() if isinstance(each, nn.BatchNorm1d))
    assert norm.num_batches_tracked >= 6


def test_expert_iteration_trains_a_policy_in_place_and_searches_without_it(tmp_path):
    network = ConvNet(width=2, blocks=0)
    before = weights(agents.Agent(network))
    trained = train(tmp_path, algo=EXPERT, network=network)
    assert trained.network.policy is network
    assert weights(agents.Agent(network)) != before
    described = json.loads((tmp_path / "config.json").read_text())["network"]
    assert described["policy"] == {"kind": "conv", "width": 2, "blocks": 0}

    agent = agents.load(tmp_path)
    assert weights(agent) == weights(trained)
    agent.network.policy.register_forward_hook(lambda *_: pytest.fail("the search ran PyTorch"))
    assert agent.with_search(depth=4).analyze(Board()).depth == 4


@pytest.mark.parametrize("rules", [Rules(), Rules(quiet_plies=50, repetitions=5)])
def test_expert_iteration_shows_the_draw_planes_as_play_does(rules, tmp_path):
    network, seen = Tiny(), []
    network.register_forward_pre_hook(lambda net, obs: seen.extend(obs * net.training))
    algo = agents.ExpertIteration(boards=16, rollout=40, endgame_share=0, policy_share=1)
    kings = ["B:WK32,K31:BK1,K2"]
    train(tmp_path, algo=algo, network=network, steps=1, opening=kings, rules=rules)
    quiet, repeats = torch.cat(seen)[:, 5:, 0, 0].T.numpy()
    plies = quiet * rules.quiet_plies
    assert plies == pytest.approx(plies.round(), abs=1e-4)
    assert {0, 1, 2, 3} < set(plies.round())
    assert 0.7 < quiet.max() < 1  # though its own games end after 20
    assert 1 / (rules.repetitions - 1) in repeats


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=str)
@pytest.mark.parametrize("kind", [ConvNet, MLP, ExpertNet, HopNet])
def test_networks_and_their_files_follow_the_variant(kind, variant, tmp_path):
    agent = agents.Agent(kind(width=3, blocks=1, variant=variant.name))
    agent.save(tmp_path / "file")
    loaded = agents.load(tmp_path / "file")
    obs = np.random.default_rng(0).random((2, *variant.observation_shape))
    probabilities, value = loaded.evaluate(obs, np.ones((2, variant.actions)))
    assert (loaded.variant, probabilities.shape) == (variant, (2, variant.actions))
    assert value.tolist() == agent.value(obs).tolist()


@pytest.mark.parametrize("variant", VARIANTS.values(), ids=str)
def test_dark_squares_come_by_their_numbers(variant):
    planes, numbers = torch.zeros(1, 2, variant.size, variant.size), range(1, variant.squares + 1)
    for square in numbers:
        planes[0, :, *variant.row_and_column(square)] = torch.tensor([square, -square])
    assert dark_squares(planes)[0].tolist() == [*numbers, *(-square for square in numbers)]


@pytest.mark.parametrize("variant", ["american-6x6", "russian"])
@pytest.mark.slow
def test_ppo_trains_and_resumes_in_another_game(variant, tmp_path):
    settings = {"variant": variant, "opponents": ["random"]}
    unbroken = train(tmp_path / "a", **settings)
    interrupted(tmp_path / "b", 2, **settings)
    with pytest.raises(ValueError, match=f"its variant is '{variant}', not 'brazilian'"):
        train(tmp_path / "b", resume=True, variant="brazilian")
    assert weights(train(tmp_path / "b", resume=True)) == weights(unbroken)
    assert agents.load(tmp_path / "b").variant.name == variant


def test_mixing_games_is_refused_by_name(tmp_path):
    russian = agents.Agent(ConvNet(width=2, variant="russian"))
    russian.save(file := tmp_path / "russian.safetensors")
    out = tmp_path / "run"
    for call, message in [
        (lambda: train(out, variant="brazilian", network=russian.network), "is for russian"),
        (lambda: train(out, opponents=[file]), "russian"),
        (lambda: train(out, variant="russian", network=ExpertNet()), "is for american"),
        (lambda: agents.load(file, network=ConvNet(width=2, variant="brazilian")), "for brazilian"),
        (lambda: russian.value(Board().observation()), "this agent plays russian"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    assert not out.exists()


@pytest.mark.parametrize("variant", VARIANTS)
def test_expert_iteration_is_the_default_in_every_game(variant):
    assert agents.TrainConfig(out="run", variant=variant).algo == agents.ExpertIteration()


hop_nets = pytest.mark.parametrize(
    "scorer", [{}, {"hop_blocks": 2, "squared": True}], ids=["plain", "deep"]
)


def shaken(network):
    """So that no weight is zero."""
    for weight in network.parameters():
        weight.data += 0.05 * torch.randn_like(weight)
    return network


@hop_nets
@pytest.mark.parametrize("variant", VARIANTS.values(), ids=str)
def test_a_hop_net_scores_given_actions_as_it_scores_all(variant, scorer):
    torch.manual_seed(0)
    network = shaken(HopNet(width=8, blocks=1, variant=variant, **scorer))
    obs = torch.rand(3, *variant.observation_shape).round()
    actions = torch.randint(variant.actions, (3, 40))
    actions[0, 5:] = -1
    logits, value = network(obs)
    some, same_value = network.forward_legal(obs, actions)
    torch.testing.assert_close(some[actions >= 0], logits.gather(1, actions.clamp(0))[actions >= 0])
    torch.testing.assert_close(same_value, value)


@pytest.mark.parametrize("shape", [(8, 4), (8, 2, 2), (8, 600)], ids=["matrix", "conv", "long"])
def test_soap_solves_a_badly_conditioned_problem_that_adam_does_not(shape):
    def error_after(optimizer_class):
        torch.manual_seed(0)
        inputs = torch.randn(64, 8) * torch.logspace(0, -2, 8) @ torch.randn(8, 8)
        wanted, weight = inputs @ torch.randn(shape).flatten(1), torch.zeros(shape).requires_grad_()
        optimizer = optimizer_class([weight], lr=0.05, weight_decay=0)
        for _ in range(200):
            optimizer.zero_grad()
            (loss := (inputs @ weight.flatten(1) - wanted).square().mean()).backward()
            optimizer.step()
        return loss.item()

    assert error_after(Soap) < error_after(torch.optim.Adam) / 10


@hop_nets
def test_a_hop_net_is_the_same_function_once_grown_or_loaded(scorer, tmp_path):
    network = shaken(HopNet(width=8, blocks=1, **scorer))
    obs = torch.rand(3, 7, 8, 8).round()
    agents.Agent(network).save(tmp_path / "file")
    torch.testing.assert_close(network.grown(blocks=3)(obs), network(obs))
    torch.testing.assert_close(agents.load(tmp_path / "file").network(obs), network(obs))


@pytest.mark.parametrize("squared", [False, True])
def test_weights_for_one_activation_are_refused_by_a_hop_net_with_the_other(squared, tmp_path):
    agents.Agent(HopNet(squared=squared)).save(tmp_path / "file")
    with pytest.raises(checkpoints.CheckpointError, match="is_squared"):
        agents.load(tmp_path / "file", network=HopNet(squared=not squared))


def test_a_hop_net_in_16_bits_scores_as_in_32_whatever_the_batch():
    network, obs = HopNet(width=8, blocks=1), torch.rand(3, 7, 8, 8).round()
    actions = torch.tensor([[-1, -1], [5, 70], [9, -1]])
    logits, value = network.forward_legal(obs, actions)
    with torch.autocast("cpu", torch.bfloat16):
        rough, rough_value = network.forward_legal(obs, actions)
    torch.testing.assert_close(rough[actions >= 0], logits[actions >= 0], atol=0.05, rtol=0)
    torch.testing.assert_close(rough_value.float(), value, atol=0.05, rtol=0)


class Listing(MLP):
    """A user's network that can score the legal actions alone."""

    asked = 0

    def forward_legal(self, obs, actions):
        self.asked += len(obs) * self.training
        logits, value = MLP.forward(self, obs)
        return logits.gather(1, actions.clamp(min=0)), value


@pytest.mark.parametrize(
    "kind",
    [agents.PPO, agents.ExpertIteration, pytest.param(agents.AlphaZero, marks=pytest.mark.slow)],
)
def test_training_uses_a_users_forward_legal(kind, tmp_path):
    network = Listing(width=4)
    train(tmp_path, algo=kind(boards=16, rollout=4), network=network, steps=1, opponents=[])
    assert network.asked > 0


def test_a_subclass_that_changes_forward_alone_is_not_bypassed():
    class Contrary(HopNet):
        def forward(self, obs):
            logits, value = super().forward(obs)
            return -logits, value

    network, board = Contrary(width=8), Board()
    obs, mask = board.observation(), board.action_mask()
    logits = network(torch.from_numpy(obs[None]))[0][0].masked_fill(torch.tensor(mask == 0), -9)
    chances = agents.Agent(network).probabilities(obs, mask)[mask == 1]
    assert chances == pytest.approx(logits[mask == 1].softmax(0).tolist())


def test_a_forward_legal_that_disagrees_with_forward_is_refused():
    class Careless(MLP):
        def forward_legal(self, obs, actions):
            return self(obs)

    with pytest.raises(ValueError, match="forward_legal"):
        agents.Agent(Careless(width=4))

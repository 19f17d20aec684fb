"""Gumbel tree search (Danihelka and others, 2022), in many games at once.

Each simulation adds at most one node to each game's tree, and the network values all the new nodes
in one batch. Nodes hold no position: a simulation replays its path on a copy of the game, history
included, so the draw rules and their planes are exactly those of play. An edge is a chosen hop
together with the forced hops that follow it, so that no evaluation is spent where there is no
choice, and an exchange is valued once it is over.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from agents import networks
from checkers_env.lowlevel import (
    NO_MOVES,
    ONGOING,
    Record,
    Records,
    RuleSet,
    Words,
    inline,
    kernel,
    rulebook,
)
from checkers_env.variants import Variant

Floats = NDArray[np.float32]

MAX_FORCED = 16  # forced hops in one edge; with the draw rules off they could go on for ever
_VISITS_OFFSET = 50  # the paper's c_visit

# A node's edges are edges[first : first + count]. The first nodes are the roots, whose `parent`,
# the edge that leads to them, is -1. Values are for the player to move at the node.
_NODE = np.dtype(
    [("parent", "i4"), ("first", "i4"), ("count", "i4"), ("visits", "i4"), ("value", "f8")]
)
_EDGE = np.dtype(
    [
        ("parent", "i4"),
        ("child", "i4"),  # 0 until there is one
        ("action", "i4"),
        ("visits", "i4"),
        ("logit", "f4"),
        ("prior", "f4"),
        ("discount", "f8"),  # the child's value times this is the parent's
        ("total", "f8"),  # of the values that came back through it
        ("q", "f8"),  # their mean, or for an edge never taken, an estimate
        ("score", "f8"),  # logit + sigma(q)
    ]
)


class Settings(NamedTuple):
    """`agents.AlphaZero` describes each."""

    simulations: int
    considered: int
    gamma: float
    value_scale: float
    rescale: bool


class Result(NamedTuple):
    """A search of `N` games. `K` is the most legal actions that one of them has.

    Attributes:
        action: `[N]`, the one to play.
        value: `[N]`, the mean of `q` under `policy`.
        actions: `[N, K]`, the legal actions in ascending order, padded with -1.
        policy: `[N, K]`, the improved policy, `softmax(logits + sigma(q))`.
        q: `[N, K]`, what each action is worth to the mover.
        visits: `[N, K]`, the simulations that each got.
    """

    action: Words
    value: Floats
    actions: Words
    policy: Floats
    q: Floats
    visits: Words


class _Trees(NamedTuple):
    nodes: Records
    edges: Records
    used: Words  # how many nodes and edges there are, and how many nodes the network has valued
    obs: Floats  # of the nodes that it has not
    wanted: Words  # for each edge, its place among the flattened logits of its batch


def search(
    network: nn.Module,
    games: Records,
    history: Words,
    *,
    variant: Variant,
    rules: RuleSet,
    settings: Settings,
    rng: np.random.Generator | None = None,
) -> Result:
    """Search games that all have a legal action. Without `rng` there is no Gumbel noise.

    A root with a single action gets a single simulation.
    """
    count, simulations = len(games), settings.simulations
    room = count * 4 * variant.squares  # a square can be reached from four sides, by a hop each
    trees = _Trees(
        np.empty(count * (simulations + 1), _NODE),
        np.empty(2 * room, _EDGE),
        np.zeros(3, np.int64),
        np.empty((count, *variant.observation_shape), np.float32),
        np.empty(2 * room, np.int64),
    )
    _open_roots(trees, games, variant.actions, rules)
    if not trees.nodes["count"][:count].all():  # a simulation would never end
        raise ValueError("a game to search has no legal action")
    _evaluate(trees, network, variant)

    root_edges, width = trees.used[1], trees.nodes["count"][:count].max()
    noise = rng.gumbel(size=root_edges) if rng else np.zeros(root_edges)
    schedule, words = (
        _schedule(settings.considered, simulations),
        rulebook.rulebook_of(rules).KEY_WORDS,
    )
    past = np.empty(history.shape[1] + words * (simulations + 1) * (MAX_FORCED + 1), np.int64)
    scratch = games[:1].copy(), past, words
    for simulation in range(simulations):
        if trees.used[1] + room > len(trees.edges):
            trees = trees._replace(edges=_doubled(trees.edges), wanted=_doubled(trees.wanted))
        roots = games, history, noise, schedule[simulation]
        _simulate(trees, roots, scratch, variant.actions, settings, rules)
        _evaluate(trees, network, variant)

    actions, visits = np.full((count, width), -1), np.zeros((count, width), np.int64)
    policy, q = np.zeros((2, count, width), np.float32)
    result = Result(
        np.empty(count, np.int64), np.zeros(count, np.float32), actions, policy, q, visits
    )
    _conclude(trees, noise, settings, result)
    return result


def _doubled(array: NDArray[Any]) -> NDArray[Any]:
    larger = np.empty(2 * len(array), array.dtype)
    larger.view(np.uint8)[: array.nbytes] = array.view(np.uint8)  # quicker than field by field
    return larger


def _evaluate(trees: _Trees, network: nn.Module, variant: Variant) -> None:
    """Give the new nodes their values and priors. Only the legal logits leave the device."""
    nodes, edges, valued = trees.used.tolist()
    if nodes > valued:
        logits, values = networks.infer(
            network, torch.from_numpy(trees.obs[: nodes - valued]), variant
        )
        wanted = trees.wanted[trees.nodes["first"][valued] : edges]
        rows = wanted // variant.actions  # flattening would copy all the logits
        legal = logits[torch.from_numpy(rows), torch.from_numpy(wanted - rows * variant.actions)]
        answers = torch.cat([values, legal]).float().cpu().numpy()
        if not np.isfinite(answers).all():
            raise FloatingPointError("the network's output is not finite")
        _take_answers(trees, answers)


@cache
def _schedule(most: int, simulations: int) -> Words:
    """Sequential halving. `[s, m]`: the visits so far of the action that simulation `s` takes, at
    a root that considers `m` actions. Only those that survived each halving have that many."""
    table = np.zeros((simulations, most + 1), np.int64)
    for considered in range(2, most + 1):
        phases, left, visits = math.ceil(math.log2(considered)), considered, list[int]()
        while len(visits) < simulations:
            for _ in range(max(1, simulations // (phases * left))):
                visits += [visits[-1] + 1 if visits else 0] * left
            left = max(2, left // 2)
        table[:, considered] = visits[:simulations]
    return table


@kernel
def _open(trees: _Trees, game: Record, parent: int, actions: int, rules: RuleSet) -> int:
    """Add a node, which waits for the network."""
    index, first, row = trees.used[0], trees.used[1], trees.used[0] - trees.used[2]
    node, count = trees.nodes[index], rulebook.count_hops(game, rules)
    node.parent, node.first, node.count, node.visits = parent, first, count, 0
    for place in range(count):
        edge, action = trees.edges[first + place], rulebook.nth_hop(game, place, rules)
        edge.parent, edge.child, edge.action, edge.visits, edge.total = index, 0, action, 0, 0.0
        trees.wanted[first + place] = row * actions + action
    rulebook.write_observation(game, game.turn, trees.obs[row], False, rules)
    trees.used[0], trees.used[1] = index + 1, first + count
    return int(index)


@kernel
def _open_roots(trees: _Trees, games: Records, actions: int, rules: RuleSet) -> None:
    for row in range(len(games)):
        _open(trees, games[row], np.int64(-1), actions, rules)  # type: ignore[arg-type]


@inline
def _back_up(trees: _Trees, index: int, value: float) -> None:
    """Pass the value of what follows the edge `index` up to the root."""
    while index >= 0:
        edge = trees.edges[index]
        node, value = trees.nodes[edge.parent], value * edge.discount
        edge.total, edge.visits, node.visits = edge.total + value, edge.visits + 1, node.visits + 1
        index = node.parent


@kernel
def _take_answers(trees: _Trees, answers: Floats) -> None:
    """`answers` are the values of the new nodes, and then the logits of their edges."""
    nodes, valued = trees.used[0], trees.used[2]
    offset = nodes - valued - trees.nodes[valued].first
    for index in range(valued, nodes):
        node, highest = trees.nodes[index], -math.inf
        for edge in range(node.first, node.first + node.count):
            trees.edges[edge].logit = answers[offset + edge]
            highest = max(highest, answers[offset + edge])
        for edge in range(node.first, node.first + node.count):
            trees.edges[edge].prior = max(math.exp(answers[offset + edge] - highest), 1e-30)
        node.value = answers[index - valued]
        _back_up(trees, node.parent, node.value)
    trees.used[2] = nodes


@kernel
def _score(edges: Records, node: Record, settings: Settings) -> int:
    """Work out `q` and `score` for a node's edges. Returns the most visits that one has."""
    weighted, weight, most = 0.0, 0.0, 0
    for edge in edges:
        if edge.visits:
            edge.q = edge.total / edge.visits
            weighted, weight = weighted + edge.prior * edge.q, weight + edge.prior
            most = max(most, edge.visits)
    mixed = (
        (node.value + node.visits * weighted / weight) / (1 + node.visits) if most else node.value
    )
    low, high = math.inf, -math.inf
    for edge in edges:
        if not edge.visits:
            edge.q = mixed
        low, high = min(low, edge.q), max(high, edge.q)
    scale = (_VISITS_OFFSET + most) * settings.value_scale
    if settings.rescale:
        scale /= max(high - low, 1e-8)
    for edge in edges:
        edge.score = edge.logit + scale * (edge.q - high)
    return most


@inline
def _softmax(edges: Records) -> None:
    """Turn the scores into the improved policy."""
    highest, total = -math.inf, 0.0
    for edge in edges:
        highest = max(highest, edge.score)
    for edge in edges:
        edge.score = math.exp(edge.score - highest)
        total += edge.score
    for edge in edges:
        edge.score /= total


@inline
def _best_at_root(edges: Records, noise: NDArray[np.float64], visits: int) -> int:
    """The best by noisy score of the edges with just so many visits."""
    best, highest = 0, -math.inf
    for place in range(len(edges)):
        if edges[place].visits == visits and edges[place].score + noise[place] > highest:
            best, highest = place, edges[place].score + noise[place]
    return best


@inline
def _most_neglected(edges: Records, visits: int) -> int:
    """The edge whose share of the visits falls furthest short of the improved policy."""
    _softmax(edges)
    best, highest = 0, -math.inf
    for place in range(len(edges)):
        shortfall = edges[place].score - edges[place].visits / (1 + visits)
        if shortfall > highest:
            best, highest = place, shortfall
    return best


@kernel
def _play(game: Record, past: Words, action: int, gamma: float, rules: RuleSet) -> float:
    """Play an edge, and return its discount. The sign turns only when the turn passes."""
    discount = 1.0
    for forced in range(MAX_FORCED + 1):
        mover = game.turn
        rulebook.advance(game, past, action, rules)
        discount *= 1.0 if game.turn == mover else -1.0
        if game.termination != ONGOING:
            break
        discount *= gamma
        if forced == MAX_FORCED or rulebook.count_hops(game, rules) > 1:
            break
        action = rulebook.nth_hop(game, 0, rules)
    return discount


@kernel
def _simulate(
    trees: _Trees,
    roots: tuple[Records, Words, NDArray[np.float64], Words],
    scratch: tuple[Records, Words, int],
    actions: int,
    settings: Settings,
    rules: RuleSet,
) -> None:
    """Go down each tree once, to a new node or to the end of the game."""
    (games, history, noise, schedule), (copies, past, words) = roots, scratch
    for row in range(len(games)):
        node = trees.nodes[row]
        if node.count == 1 and node.visits:
            continue
        copies[0] = games[row]
        game = copies[0]
        for word in range(game.quiet * words):
            past[word] = history[row, word]
        while True:
            edges = trees.edges[node.first : node.first + node.count]
            _score(edges, node, settings)
            if node.parent < 0:
                visits = schedule[min(node.count, settings.considered)]
                place = _best_at_root(edges, noise[node.first :], visits)
            else:
                place = _most_neglected(edges, node.visits)
            edge = edges[place]
            action: Any = np.int64(edge.action)
            edge.discount = _play(game, past, action, settings.gamma, rules)
            if game.termination != ONGOING:
                _back_up(trees, node.first + place, -1.0 if game.termination == NO_MOVES else 0.0)
                break
            if not edge.child:
                edge.child = _open(trees, game, node.first + place, actions, rules)
                break
            node = trees.nodes[edge.child]


@kernel
def _conclude(trees: _Trees, noise: NDArray[np.float64], settings: Settings, out: Result) -> None:
    for row in range(len(out.action)):
        node = trees.nodes[row]
        edges = trees.edges[node.first : node.first + node.count]
        most = _score(edges, node, settings)
        out.action[row] = edges[_best_at_root(edges, noise[node.first :], most)].action
        _softmax(edges)
        for place in range(len(edges)):
            edge = edges[place]
            out.actions[row, place], out.visits[row, place] = edge.action, edge.visits
            out.policy[row, place], out.q[row, place] = edge.score, edge.q
            out.value[row] += edge.score * edge.q

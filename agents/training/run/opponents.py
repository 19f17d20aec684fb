"""Whom a run trains against: fixed opponents, or a league of its own snapshots."""

import copy
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from numpy.typing import NDArray
from torch import nn

from agents import specs
from agents.agent import Agent
from agents.training.run.config import League, TrainConfig
from agents.training.run.ranks import Ranks
from checkers_env.opponents import Policy

_MEMORY = 0.995  # a game's weight in a member's score falls by this factor with each later one
_LEAST_PRIORITY = 0.01  # a member that is always beaten is still met now and then


def opponent_of(spec: Any, config: TrainConfig, network: specs.Networks) -> Any:
    """What to give an environment. By its name, a built-in opponent plays in compiled code."""
    opponent = specs.resolve(spec, network=network, variant=config.variant)
    return spec if specs.is_built_in(spec) else opponent


class Opponents:
    """The `opponent` list of a learner's environments, and the scores against its entries.

    The list never changes, so the rows of `get_state` name the same entries after resuming.
    """

    def __init__(self, listed: list[Any], labels: dict[int, str]) -> None:
        self.listed = listed
        self.labels = labels
        self.weights = np.ones(len(listed))
        self.envs: list[Any] = []
        self._tally = np.zeros((len(listed), 2))  # this iteration's points and games

    def watch(self, envs: VectorEnv[Any, Any, Any]) -> Any:
        """`envs`, made with `listed` and `weights`, as one whose results count."""
        self.envs.append(envs)
        return _Tallying(envs, self._tally)

    def begin_iteration(self, agent: Agent, steps: int, rng: np.random.Generator) -> None:
        self._tally[:] = 0

    def end_iteration(self, ranks: Ranks) -> dict[str, float]:
        """The score against each opponent, over the games that have ended on all the ranks."""
        self._tally[:] = np.sum(ranks.gather(self._tally), axis=0)
        tallies = {label: self._tally[index].tolist() for index, label in self.labels.items()}
        return {label: points / games for label, (points, games) in tallies.items() if games}

    @property
    def evaluations(self) -> int:
        """The positions that copies of the run's network were given in this iteration."""
        return 0

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any], network: nn.Module) -> None:
        pass


class _Tallying(VectorWrapper):
    def __init__(self, envs: VectorEnv[Any, Any, Any], tally: NDArray[np.float64]) -> None:
        super().__init__(envs)
        self._tally = tally

    def step(self, actions: Any) -> Any:
        result = _, rewards, over, _, info = self.env.step(actions)
        opponents = info.get("final_info", info)["opponent"]
        counted = over & (opponents >= 0)
        np.add.at(self._tally[:, 0], opponents[counted], (rewards[counted] + 1) / 2)
        np.add.at(self._tally[:, 1], opponents[counted], 1)
        return result

    def __getattr__(self, name: str) -> Any:
        """`get_state`, `board` and the rest, which Gymnasium's wrappers do not hand on."""
        return getattr(object.__getattribute__(self, "env"), name)


class _Seat:
    """An entry of the list, which one snapshot after another takes."""

    network: nn.Module | None = None
    policy: Policy
    evaluations = 0

    def __call__(self, obs: Any, mask: Any) -> Any:
        self.evaluations += len(obs)
        return self.policy(obs, mask)


@dataclass
class _Member:
    """A snapshot from so many `steps`, and the learner's recent results against it."""

    steps: int
    points: float = 0.0
    games: float = 0.0

    @property
    def score(self) -> float:
        return (self.points + 0.5) / (self.games + 1)  # one that is yet to be met counts as level

    @property
    def priority(self) -> float:
        return (1 - self.score) ** 2 + _LEAST_PRIORITY


class LeagueOpponents(Opponents):
    """Prioritised fictitious self-play. Every rank keeps the same league.

    The last entry of the list is self-play. There is a seat more than there are members, so that a
    member that has left can finish its games.
    """

    def __init__(self, settings: League) -> None:
        self._settings = settings
        self._seats = [_Seat() for _ in range(settings.size + 1)]
        self._members: dict[int, _Member] = {}  # by their seats, oldest first
        super().__init__([*self._seats, None], {})
        self.weights[:-1] = 0

    def begin_iteration(self, agent: Agent, steps: int, rng: np.random.Generator) -> None:
        super().begin_iteration(agent, steps, rng)
        every = self._settings.every
        if all(steps // every > member.steps // every for member in self._members.values()):
            self._admit(agent.network, steps)

        for seat in self._seats:
            seat.evaluations = 0
            if seat.network is not None:
                snapshot = Agent(seat.network, variant=agent.variant, rules=agent.rules)
                seat.policy = snapshot.with_temperature(1, seed=int(rng.integers(2**62)))

        self.labels = {index: f"step-{member.steps}" for index, member in self._members.items()}
        self.weights[:] = 0
        self.weights[list(self._members)] = [member.priority for member in self._members.values()]
        self.weights *= (1 - self._settings.self_play) / self.weights.sum()
        self.weights[-1] = self._settings.self_play
        for envs in self.envs:
            envs.set_opponent(self.listed, weights=self.weights)

    def _admit(self, network: nn.Module, steps: int) -> None:
        members = self._members
        free = next(index for index in range(len(self._seats)) if index not in members)
        if len(members) == self._settings.size:
            del members[max(members, key=lambda index: members[index].score)]
        members[free] = _Member(steps)
        self._seats[free].network = copy.deepcopy(network).eval()

    def end_iteration(self, ranks: Ranks) -> dict[str, float]:
        scores = super().end_iteration(ranks)
        for index, member in self._members.items():
            points, games = self._tally[index].tolist()
            member.points = member.points * _MEMORY**games + points
            member.games = member.games * _MEMORY**games + games
        return scores

    @property
    def evaluations(self) -> int:
        return sum(seat.evaluations for seat in self._seats)

    def state_dict(self) -> dict[str, Any]:
        networks = {index: seat.network for index, seat in enumerate(self._seats)}
        return {
            "members": {index: astuple(member) for index, member in self._members.items()},
            "weights": {i: each.state_dict() for i, each in networks.items() if each is not None},
        }

    def load_state_dict(self, state: dict[str, Any], network: nn.Module) -> None:
        self._members = {index: _Member(*each) for index, each in state["members"].items()}
        for index, weights in state["weights"].items():
            snapshot = self._seats[index].network = copy.deepcopy(network).eval()
            snapshot.load_state_dict(weights)


def opponents_for(config: TrainConfig, network: specs.Networks) -> Opponents | None:
    """What `config.against` asks for. `network` is for opponents that trained the user's own."""
    if config.against is None:
        return None
    if isinstance(config.against, League):
        return LeagueOpponents(config.against)
    named = dict(config.against)
    listed = [opponent_of(spec, config, network) for spec in named.values()]
    return Opponents(listed, dict(enumerate(named)))

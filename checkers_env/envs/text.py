"""`CheckersText-v0`: one board, in prompts and replies."""

import string
from typing import Any

import gymnasium
from gymnasium import spaces
from gymnasium.error import ResetNeeded

from checkers_env import prompts, replies
from checkers_env.board import Board
from checkers_env.envs.options import Opponents, storable
from checkers_env.envs.single import CheckersEnv
from checkers_env.errors import InvalidMoveError, MoveError
from checkers_env.support.checks import brief, one_of, whole_number
from checkers_env.terms import Termination

_CHARACTERS = string.digits + string.ascii_letters + string.punctuation + " \n"


class CheckersTextEnv(gymnasium.Env[str, str]):
    """Checkers for a language model: the observation is a prompt, and the action is its reply.

    A reply plays a whole move, and the opponent answers within the same step. A reply with no
    clear and legal move plays nothing, and the next prompt says why. The reward is +1 for a win,
    -1 for a loss or a forfeit, and otherwise 0.

    Args:
        retries: How many more replies each move may take before the game is forfeited.
        legal_moves: List them in the prompt.
        options: `opponent`, `color`, `opening`, `rules`, `variant` and `render_mode`, as in
            `Checkers-v0`.
    """

    metadata = CheckersEnv.metadata

    def __init__(self, *, retries: int = 2, legal_moves: bool = True, **options: Any) -> None:
        self._retries = whole_number("retries", retries, 0, prompts.MAX_RETRIES)
        self._legal_moves = one_of("legal_moves", legal_moves, (True, False))
        for name in sorted({"on_illegal", "dtype"} & options.keys()):
            raise ValueError(f"the text environment has no {name}=; retries= sets its patience")
        self._env = CheckersEnv(**options)
        self.render_mode = self._env.render_mode
        self.observation_space = spaces.Text(prompts.MAX_PROMPT_LENGTH, charset=_CHARACTERS)
        self.action_space = spaces.Text(replies.MAX_REPLY_LENGTH, min_length=0, charset=_CHARACTERS)
        self._board: Board | None = None
        self._info: dict[str, Any] = {}
        self._refusals = 0  # of replies to the present position

    @property
    def board(self) -> Board:
        """A copy of the game, with its moves on `move_stack`."""
        if self._board is None:
            raise ResetNeeded("there is no game yet: call reset() first")
        return self._board.copy()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, storable(value) if name == "spec" else value)

    def set_opponent(self, opponent: Opponents) -> None:
        """Change the `opponent` option from the next game on."""
        self._env.set_opponent(opponent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start a game. `options={"fen": ...}` takes a FEN or Board, with the model to move."""
        _, self._info = self._env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        self._board, self._refusals = _with_first_move(self._env.board), 0
        return self._observe(None)

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        board = self.board
        if self._info["termination"]:
            raise ResetNeeded("the game is over: call reset() before step()")
        if not isinstance(action, str):
            raise InvalidMoveError(f"an action is a reply such as '11-15', not {brief(action)}")
        reward, refusal = 0.0, None
        try:
            move = replies.read_reply(action, board)
        except MoveError as error:
            refusal, self._refusals = error, self._refusals + 1
            self._info |= {"actor": int(board.turn)}
            if self._refusals > self._retries:
                reward = -1.0
                self._info |= {"winner": 1 - board.turn, "termination": int(Termination.FORFEIT)}
        else:
            for hop in board.actions(move):
                _, reward, _, _, self._info = self._env.step(hop)
            board.push(move)
            after = self._env.board
            if after.last_move and after.turn != board.turn:
                board.push(after.last_move)
            self._board, self._refusals = board, 0
        prompt, info = self._observe(refusal)
        return prompt, reward, bool(info["termination"]), False, info

    def render(self) -> Any:
        return self._env.render()

    def _observe(self, refusal: MoveError | None) -> tuple[str, dict[str, Any]]:
        info = {key: self._info[key] for key in ("player", "actor", "winner", "termination")}
        info["refusal"] = replies.kind_of(refusal) if refusal else ""
        if refusal and info["termination"]:
            return "You forfeit the game, as your replies gave no clear and legal move.", info
        return prompts.write_prompt(self.board, legal_moves=self._legal_moves, error=refusal), info


def _with_first_move(board: Board) -> Board:
    """The same position, with the opponent's move on its stack if that began the game."""
    start = Board(variant=board.variant, rules=board.rules)
    if board.last_move and board.last_move in start.legal_moves:
        start.push(board.last_move)
    return start if start.move_stack and start.key() == board.key() else board

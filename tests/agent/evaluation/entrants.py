"""Policies and players with known habits."""

from types import SimpleNamespace

HOSTILE_NAME = '[bold]<script>$x^$ "}\x1b[2J\n'


def first_action(obs, mask):
    return mask.argmax(1)


def broken(obs, mask):
    raise RuntimeError("out of order")


def player(**methods):
    """Plays its first legal move, unless told otherwise."""
    return SimpleNamespace(**{"choose": lambda board: board.legal_moves[0], **methods})


class OneGameAtATime:
    """Plays its first legal move, but only on a board that follows its last since `new_game`."""

    moves = None

    def new_game(self):
        self.moves = []

    def choose(self, board):
        assert not self.moves or board.move_stack[:-1] == self.moves, "another game"
        self.moves[:] = [*board.move_stack, board.legal_moves[0]]
        return board.legal_moves[0]

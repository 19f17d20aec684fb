import csv
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkers_env import Board, Color, Outcome, Rules, Termination, perft
from checkers_env.core.compiler.jit import kernel
from checkers_env.core.rules.american.hops import LANDING, NEIGHBOUR
from checkers_env.core.rules.american.moves import MAX_HOPS, MAX_MOVES, expand
from tests import plain_rules
from tests.playing import positions

# Counts by Aart Bik and Rein Halbersma, with every capture path counted.
PERFT = [1, 7, 49, 302, 1469, 7361, 36768, 179740, 845931, 3963680, 18391564, 85242128, 388623673]


@kernel
def count_moves(kings, enemy, forward, backward, out):
    return expand(kings, enemy, kings, forward, backward, out)


CASES = {
    "triple jump": ("B:W11,12,13,19,22,27,28,30:B2,3,6,7,10", "7x16x23x32"),
    "blocked, but not to move": ("W:WK32:B28", "32-27"),
    "about to block": ("W:WK27:B28", "27-23 27-24 27-31 27-32"),
    "no move": ("B:WK32:B28", ""),
    "no piece": ("B:W5:B", ""),
    "crowning ends a capture": ("B:W26,27:B22", "22x31"),
    "short or long capture": ("B:W6,18,19:B2,K22", "22x15x24 2x9"),
    "a double jump is finished": ("B:W14,23:B1,9", "9x18x27"),
    "kings do not fly": ("B:W18:BK4", "4-8"),
    "a king circles": ("B:W14,15,22,23:BK10", "10x17x26x19x10 10x19x26x17x10"),
    "same ends, two moves": ("B:W14,15,18,21,22,23,30:B6,7,8,10,12,13", "10x17x26 10x19x26"),
    "a man jumps a king": ("B:WK14:B9", "9x18"),
    "a man does not jump backward": ("B:W14:B18", "18-22 18-23"),
    "a king jumps on from the far row": ("B:W26,27:BK22", "22x31x24"),
}


def texts(board):
    return sorted(map(str, board.legal_moves))


@pytest.mark.parametrize("depth", [*range(11), pytest.param(12, marks=pytest.mark.slow)])
def test_perft(depth):
    assert perft(Board(), depth) == PERFT[depth]


@pytest.mark.parametrize(("fen", "moves"), CASES.values(), ids=CASES)
def test_rule_case(fen, moves):
    assert texts(Board(fen)) == sorted(moves.split())


def test_the_outside_tables_agree(shared_data):
    def rows(name):
        lines = (shared_data / "facts" / name).read_text().splitlines()
        return list(csv.DictReader(lines, delimiter="\t"))

    assert [int(row["every_path_counted"]) for row in rows("perft.tsv")[:12]] == PERFT[1:]
    cases = {(row["fen"], row["legal_moves"]) for row in rows("rule_cases.tsv")}
    assert cases
    assert cases <= set(CASES.values())


def test_blocking_wins_only_on_the_blocked_turn():
    assert Board("W:WK32:B28").outcome() is None
    board = Board("W:WK27:B28")
    board.push("27-32")
    assert board.outcome() == Outcome(Color.WHITE, Termination.NO_MOVES)
    board.pop()
    assert (board.outcome(), board.fen()) == (None, "W:WK27:B28")


def test_an_optional_capture_is_finished_once_begun():
    board = Board("B:W14,23:B1,9", rules=Rules(forced_capture=False))
    assert texts(board) == ["1-5", "1-6", "9-13", "9x18x27"]
    board.step(board.actions("9x27")[0])
    assert (texts(board), board.action_mask().sum()) == (["18x27"], 1)


@pytest.mark.parametrize("forced", [True, False])
@settings(max_examples=200)
@given(positions())
def test_every_move_and_hop_is_that_of_the_plain_rules(forced, position):
    pieces, turn = position
    board = Board(plain_rules.fen(pieces, turn), rules=Rules(forced_capture=forced))
    expected = plain_rules.moves(pieces, turn, forced)
    assert [(move.path, move.captures) for move in board.legal_moves] == expected
    for path, captures in expected:
        played = board.copy()
        for done, hop in enumerate(pairwise(path)):
            ways = [way for way, _ in expected if not done or way[: done + 1] == path[: done + 1]]
            legal = {plain_rules.action(*way[done : done + 2], turn) for way in ways}
            assert set(np.flatnonzero(played.action_mask())) == legal
            assert (played.turn, played.jumping) == (turn, hop[0] if done else None)
            assert played.hop(plain_rules.action(*hop, turn)) == hop
            played.step(plain_rules.action(*hop, turn))
        assert played.fen() == plain_rules.fen(plain_rules.play(pieces, (path, captures)), 1 - turn)
        assert (played.last_move.path, played.last_move.captures) == (path, captures)


@given(positions(most=12), st.booleans())
def test_whole_moves_lead_where_the_plain_rules_do(position, forced):
    def count(pieces, turn, depth):
        moves = plain_rules.moves(pieces, turn, forced)
        if depth == 1:
            return len(moves)
        return sum(count(plain_rules.play(pieces, move), 1 - turn, depth - 1) for move in moves)

    board = Board(plain_rules.fen(*position), rules=Rules(forced_capture=forced))
    assert perft(board, 3) == count(*position, 3)


@given(positions(), st.booleans())
def test_the_colours_are_symmetric(position, forced):
    pieces, turn = position
    swapped = {33 - square: (1 - color, king) for square, (color, king) in pieces.items()}
    rules = Rules(forced_capture=forced)
    board = Board(plain_rules.fen(pieces, turn), rules=rules)
    mirror = Board(plain_rules.fen(swapped, 1 - turn), rules=rules)
    assert np.array_equal(board.observation(), mirror.observation())
    assert np.array_equal(board.action_mask(), mirror.action_mask())
    turned = {tuple(33 - square for square in move.path) for move in mirror.legal_moves}
    assert turned == {move.path for move in board.legal_moves}


def test_the_longest_capture_fits_in_a_move():
    board = Board("B:W6,7,8,14,15,16,22,23,24:BK1")
    longest = max(board.legal_moves, key=lambda move: len(move.captures))
    assert len(longest.captures) == MAX_HOPS
    board.push(longest)
    assert (len(board.pieces), board.last_move) == (1, longest)


@pytest.mark.slow
def test_no_position_overflows_the_list_of_moves():
    """A piece that jumps stays on one of four lattices of 8 squares, so each is tried alone.

    Kings have the most paths, and a blocked square only takes the jumps onto it away.
    """

    def subsets(bits):
        return [sum(some) for size in range(len(bits) + 1) for some in combinations(bits, size)]

    jumps = [(a, 1 << a % 32, int(NEIGHBOUR[a]), int(LANDING[a])) for a in range(128) if LANDING[a]]
    out, total = np.empty(4096, np.int64), np.count_nonzero(NEIGHBOUR) // 2  # one step a diagonal
    for square in (1, 2, 5, 6):
        lattice = {1 << square - 1}
        for _ in range(8):
            lattice |= {to for _, start, _, to in jumps if start in lattice}
        inside = [jump for jump in jumps if jump[1] in lattice]
        assert len(lattice) == 8
        most = 0
        for enemy in subsets({over for _, _, over, _ in inside}):
            for own in subsets(lattice):
                hops = sum(
                    1 << action
                    for action, start, over, to in inside
                    if start & own and over & enemy and not to & own
                )
                words = np.frombuffer(hops.to_bytes(16, "little"), "<i8").tolist()
                most = max(most, count_moves(own, enemy, *words, out))
        total += most
    assert total == 49 + 4 * 17 <= MAX_MOVES

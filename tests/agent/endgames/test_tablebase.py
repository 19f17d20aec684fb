import csv
import os
import pickle

import numba
import numpy as np
import pytest

import agents
from agents.endgames import lookup, solving, storage
from agents.endgames.numbering import FIRST, slices_up_to
from agents.endgames.tablebase import boards_of, merit
from checkers_env import Board, IllegalMoveError, Rules, lowlevel
from tests import plain_rules

THREE_AND_FOUR = ["three_pieces", pytest.param("four_pieces", marks=pytest.mark.slow)]


@pytest.fixture(params=THREE_AND_FOUR)
def tablebase(request):
    return request.getfixturevalue(request.param)


def census(tablebase, pieces):
    """The plies of every position with both sides on the board, by its kings and men."""
    numbers = np.arange(FIRST[pieces], FIRST[pieces + 1])
    bits = np.array([word.bit_count() for word in range(2**16)], np.uint8)
    kinds = []
    for part in np.array_split(numbers, 32):
        games = np.zeros(len(part), lowlevel.GAME)
        lookup.write_positions(part, games)
        own, enemy, kings = games["own"], games["enemy"], games["kings"]
        possible = (own & lowlevel.CROWNING_ROW | enemy & lowlevel.HOME_ROW) & ~kings == 0
        sets = own & kings, own & ~kings, enemy & kings, enemy & ~kings
        counts = [bits[squares & 0xFFFF] + bits[squares >> 16] for squares in sets]
        kinds.append(np.dot([1000, 100, 10, 1], counts) * (possible & (own > 0) & (enemy > 0)))
    kinds, plies = np.concatenate(kinds), tablebase.tables.plies[numbers]
    return {f"{kind:04}": plies[kinds == kind] for kind in np.unique(kinds) if kind}


def figures(plies):
    decided = plies[plies != solving.DRAWN]
    wins, losses = decided[decided % 2 == 1], decided[decided % 2 == 0]
    return [len(wins), len(losses), len(plies) - len(decided), wins.max(), losses.max(initial=0)]


def test_counts_and_longest_wins(tablebase):
    positions, longest = {3: (196_032, 61), 4: (6_209_316, 109)}[tablebase.pieces]
    plies = np.concatenate(list(census(tablebase, tablebase.pieces).values()))
    assert (len(plies), figures(plies)[3]) == (positions, longest)


def test_every_row_of_a_second_solver(tablebase, shared_data):
    with (shared_data / "facts" / "endgames.tsv").open() as file:
        _, *rows = csv.reader(file, delimiter="\t")
    rows = [row for row in rows if int(row[0]) <= tablebase.pieces]
    ours = {
        kind: figures(plies)
        for pieces in range(2, tablebase.pieces + 1)
        for kind, plies in census(tablebase, pieces).items()
    }
    assert ours == {"".join(row[1:5]): list(map(int, row[5:10])) for row in rows}
    assert all(tablebase.probe(Board(row[10])) == (1, int(row[8])) for row in rows)


def test_values_and_stretches_follow_from_the_moves(tablebase):
    def stretch_of(board):
        return lookup.plies_of(lowlevel.arrays_of(board)[0], 0, tablebase.tables.stretch)

    decided = np.flatnonzero(
        (tablebase.tables.plies > 0) & (tablebase.tables.plies != solving.DRAWN)
    )
    rng = np.random.default_rng(0)
    numbers = [*rng.choice(decided, 200), *tablebase.critical_positions(200, rng).numbers]
    for board in boards_of(numbers):
        probe, values, stretches = tablebase.probe(board), tablebase.move_values(board), []
        assert probe == max(values.values(), key=merit) == values[tablebase.choose(board)]
        for move in (move for move in values if values[move].value == probe.value):
            quiet = board.pieces[move.path[0]].king and not move.captures
            board.push(move)
            stretches.append(1 + stretch_of(board) if quiet else 1)
            board.pop()
        if probe.value:
            assert stretch_of(board) == (min if probe.value > 0 else max)(stretches)


def test_every_win_fits_within_the_official_draw_rules(tablebase):
    assert tablebase.tables.stretch[tablebase.tables.plies != solving.DRAWN].max() <= 38


def test_the_longest_win_takes_as_long_as_promised(tablebase):
    fen, plies = {3: ("B:W11:B2,4", 61), 4: ("B:W30,32:B1,23", 109)}[tablebase.pieces]
    games = agents.match(tablebase, tablebase, openings=[fen]).games
    assert [(game.result, len(game.moves)) for game in games] == [("1-0", plies)] * 2


@pytest.mark.parametrize(
    ("fen", "expected"),
    [
        ("B:W30:B25", (1, 13)),
        ("W:W8:B3", (1, 13)),  # the same with the colours changed
        ("B:WK32:BK1", (0, 0)),
        ("B:W14:B9", (1, 1)),
        ("B:W5:B", (-1, 0)),
        ("W:W5:B", (1, 1)),
        ("B:W32:B28", (-1, 0)),  # blocked
    ],
)
def test_probe(three_pieces, fen, expected):
    probe = three_pieces.probe(Board(fen))
    assert (probe.value, probe.plies) == probe == expected


def test_in_mid_jump_the_move_is_finished(three_pieces):
    board = Board("B:W14,23:B9")
    board.step(board.actions("9x27")[0])
    assert three_pieces.probe(board) == (1, 1)
    assert str(three_pieces.choose(board)) == "18x27"


def test_the_defender_holds_a_draw_by_rule_that_the_longest_defence_would_miss(three_pieces):
    stretch, differing = three_pieces.tables.stretch, 0
    lost = np.flatnonzero((three_pieces.tables.plies % 2 == 0) & (stretch > 3))[::400]
    for number, board in zip(lost, boards_of(lost), strict=True):
        rules = Rules(quiet_plies=int(stretch[number]) - 1)
        result = agents.match(three_pieces, three_pieces, openings=[board], rules=rules)
        assert result.draws == 2
        for ply, move in enumerate(result.games[0].moves):
            differing += ply % 2 == 0 and move != three_pieces.choose(Board(board.fen()))
            board.push(move)
    assert differing


def test_the_winner_steers_clear_of_a_repetition(three_pieces):
    board = Board("B:WK32:BK1,K2", rules=Rules(repetitions=2))
    fastest = three_pieces.choose(board)
    origin, target = fastest.path
    board = Board(f"W:WK32:BK{3 - origin},K{target}", rules=board.rules)
    for move in ("32-27", f"{target}-{origin}", "27-32"):
        board.push(move)
    assert board.push(three_pieces.choose(board)) != fastest
    assert three_pieces.probe(board).value == -1


def test_what_it_cannot_know_is_refused(three_pieces):
    with pytest.raises(ValueError, match="24 pieces, and the tables end at 3"):
        three_pieces.probe(Board())
    with pytest.raises(ValueError, match="compulsory capture"):
        three_pieces.probe(Board("B:W30:B25", rules=Rules(forced_capture=False)))
    with pytest.raises(ValueError, match="a Board"):
        three_pieces.probe("B:W30:B25")
    with pytest.raises(IllegalMoveError, match="the game is over"):
        three_pieces.choose(Board("B:W5:B"))
    with pytest.raises(ValueError, match="from 2 to 5"):
        agents.Tablebase(6)


def test_the_cache_is_used(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_CACHE_DIR", str(tmp_path / "cache"))
    solved = agents.Tablebase(2)
    assert list((tmp_path / "cache").iterdir()) == [solved.path]
    monkeypatch.setattr(solving, "solve_slice", None)
    assert np.array_equal(agents.Tablebase(2).tables.plies, solved.tables.plies)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: b"not a table",
        lambda content: content[:-1],
        lambda content: content[:900] + bytes([content[900] ^ 1]) + content[901:],
        lambda content: content[:-4] + bytes(4),
    ],
)
def test_a_damaged_cache_is_rebuilt(tmp_path, damage):
    path = agents.Tablebase(2, cache=tmp_path).path
    sound = path.read_bytes()
    path.write_bytes(damage(sound))
    assert agents.Tablebase(2, cache=tmp_path).probe(Board("B:W30:B25")) == (1, 13)
    assert path.read_bytes() == sound


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="not cached"):
        assert agents.Tablebase(2, cache=tmp_path / "file").probe(Board("B:W30:B25")) == (1, 13)


def test_an_interrupted_solving_goes_on_where_it_stopped(tmp_path, monkeypatch, three_pieces):
    slices, solved, solve = slices_up_to(3), [], solving.solve_slice

    def solve_until_interrupted(tables, numbers, advance):
        solved.append(numbers)
        if len(solved) == 15:
            raise KeyboardInterrupt
        solve(tables, numbers, advance)

    monkeypatch.setattr(solving, "solve_slice", solve_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        agents.Tablebase(3, cache=tmp_path)
    resumed = agents.Tablebase(3, cache=tmp_path)
    assert solved == slices[:15] + slices[14:]
    assert resumed.path.read_bytes() == three_pieces.path.read_bytes()
    assert isinstance(resumed.tables.plies.base.base, np.memmap)


def test_a_pickle_holds_no_tables(three_pieces):
    content = pickle.dumps(three_pieces)
    assert len(content) < 1000
    assert pickle.loads(content).probe(Board("B:W11:B2,4")) == (1, 61)


def assert_recurrence(tablebase, numbers):
    """Each value is the best that a move leads to, by rules that share nothing with the solver."""
    for board in boards_of(numbers):
        pieces = {square: tuple(piece) for square, piece in board.pieces.items()}
        results = []
        for move in plain_rules.moves(pieces, board.turn):
            after = plain_rules.fen(plain_rules.play(pieces, move), 1 - board.turn)
            value, plies = tablebase.probe(Board(after))
            results.append((-value, plies + 1 if value else 0))
        best = max(results, key=lambda each: (each[0], -each[0] * each[1]), default=(-1, 0))
        assert tablebase.probe(board) == best, board.fen()


def possible(numbers):
    games = np.zeros(len(numbers), lowlevel.GAME)
    lookup.write_positions(numbers, games)
    men = games["own"] & lowlevel.CROWNING_ROW | games["enemy"] & lowlevel.HOME_ROW
    return numbers[men & ~games["kings"] == 0]


@pytest.mark.slow
def test_a_slice_of_five_pieces(four_pieces, monkeypatch):
    """Three kings against two, which rests on four pieces alone."""
    tables = np.empty((2, FIRST[6]), np.uint8)
    tables[:, : FIRST[5]] = four_pieces.tables
    number = numba.njit(lambda: lookup.number_of((0b111, 0b11000, 0b11111)))()
    [numbers] = [numbers for numbers in slices_up_to(5) if number in numbers]
    solving.solve_slice(tables, numbers, lambda positions: None)
    monkeypatch.setattr(storage, "open_tables", lambda *arguments: tables)
    rng = np.random.default_rng(0)
    assert_recurrence(agents.Tablebase(5), rng.integers(numbers.start, numbers.stop, 2000))


@pytest.mark.slow
def test_all_five_piece_tables_if_they_have_been_solved():
    """Run with CHECKERS_FIVE_PIECES set to a cache folder. It solves them there if need be."""
    if "CHECKERS_FIVE_PIECES" not in os.environ:
        pytest.skip("solving five pieces takes minutes")
    tablebase = agents.Tablebase(5, cache=os.environ["CHECKERS_FIVE_PIECES"])
    plies, stretch = tablebase.tables
    total = 0
    for start in range(FIRST[5], FIRST[6], 2**21):
        games = np.zeros(min(2**21, FIRST[6] - start), lowlevel.GAME)
        lookup.write_positions(start + np.arange(len(games)), games)
        men = games["own"] & lowlevel.CROWNING_ROW | games["enemy"] & lowlevel.HOME_ROW
        total += ((men & ~games["kings"] == 0) & (games["own"] > 0) & (games["enemy"] > 0)).sum()
    assert total == 139_450_808
    assert plies.max(initial=0, where=plies != solving.DRAWN) == 162
    assert stretch.max(initial=0, where=plies != solving.DRAWN) == solving.LONGEST_STRETCH < 80
    rng = np.random.default_rng(0)
    numbers = possible(rng.integers(FIRST[5], FIRST[6], 150_000))
    assert_recurrence(
        tablebase, np.concatenate([numbers, np.flatnonzero(plies // 10 == 15)[:5000]])
    )


def test_values_follow_from_the_independent_rules(tablebase):
    numbers = np.random.default_rng(0).integers(FIRST[2], len(tablebase.tables.plies), 500)
    assert_recurrence(tablebase, possible(numbers))


def test_samples_from_tables_too_large_to_list(three_pieces, monkeypatch):
    every = three_pieces.critical_positions(10**7, np.random.default_rng(0))
    monkeypatch.setattr("agents.endgames.tablebase.DEFAULT_PIECES", 2)
    sample = three_pieces.critical_positions(3000, np.random.default_rng(0))
    assert (every.exact, sample.exact, len(set(sample.numbers))) == (True, False, 3000)
    assert np.isin(sample.numbers, every.numbers).all()
    assert sample.numbers.mean() == pytest.approx(every.numbers.mean(), rel=0.03)

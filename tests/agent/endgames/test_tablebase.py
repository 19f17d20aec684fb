import csv
import os
import pickle
import zlib

import numpy as np
import pytest

import agents
from agents.endgames import lookup, solving, storage
from agents.endgames.numbering import numbering_of, slices_up_to
from agents.endgames.tablebase import merit
from checkers_env import Board, IllegalMoveError, Rules, lowlevel
from checkers_env.variants import AMERICAN, AMERICAN_6X6
from tests.agent.endgames.recurrence import check_recurrence, is_possible

FIRST = numbering_of(AMERICAN)["first"]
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
        games = tablebase.games(part)
        own, enemy, kings = games["own"], games["enemy"], games["kings"]
        possible = (own & 0xF0000000 | enemy & 0xF) & ~kings == 0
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


def number_of(board, tablebase):
    rules = lowlevel.pack_rules(board.rules, board.variant)
    return lookup.number_after(lowlevel.arrays_of(board)[0], 0, tablebase.tables.numbering, rules)


def test_values_and_stretches_follow_from_the_moves(tablebase):
    def stretch_of(board):
        return int(tablebase.tables.stretch[number_of(board, tablebase)])

    decided = np.flatnonzero(
        (tablebase.tables.plies > 0) & (tablebase.tables.plies != solving.DRAWN)
    )
    rng = np.random.default_rng(0)
    numbers = [*rng.choice(decided, 200), *tablebase.critical_positions(200, rng).numbers]
    for board in tablebase.boards(numbers):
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
    assert tablebase.fits(Rules())


def test_the_rules_that_the_tables_fit(three_pieces):
    longest = int(three_pieces.tables.stretch[three_pieces.tables.plies != solving.DRAWN].max())
    assert three_pieces.fits(Rules(quiet_plies=None))
    assert three_pieces.fits(Rules(quiet_plies=longest))
    assert not three_pieces.fits(Rules(quiet_plies=longest - 1))
    assert not three_pieces.fits(Rules(forced_capture=False))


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
    for number, board in zip(lost, three_pieces.boards(lost), strict=True):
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
    with pytest.raises(ValueError, match="from 2 to 6"):
        agents.Tablebase(7, variant="american-6x6")
    with pytest.raises(ValueError, match="american and american-6x6, and none for russian"):
        agents.Tablebase(variant="russian")
    with pytest.raises(ValueError, match="plays american, but this game is american-6x6"):
        three_pieces.probe(Board("B:W14:B5", variant="american-6x6"))


def test_the_file_is_the_one_that_releases_cached(three_pieces):
    assert three_pieces.path.name == "endgames-3-v2.bin"
    assert zlib.crc32(three_pieces.path.read_bytes()) == 2558986056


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
    slices, solved, solve = slices_up_to(3, AMERICAN), [], solving.solve_slice

    def solve_until_interrupted(tables, numbers, *more):
        solved.append(numbers)
        if len(solved) == 15:
            raise KeyboardInterrupt
        solve(tables, numbers, *more)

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


@pytest.mark.slow
def test_a_slice_of_five_pieces(four_pieces, monkeypatch):
    """Three kings against two, which rests on four pieces alone."""
    tables = np.zeros((2, FIRST[6]), np.uint8)
    tables[:, : FIRST[5]] = four_pieces.tables[:2]
    number = number_of(Board("B:WK4,K5:BK1,K2,K3"), four_pieces)
    [numbers] = [numbers for numbers in slices_up_to(5, AMERICAN) if number in numbers]
    solving.solve_slice(tables, numbers, AMERICAN, lambda positions: None)
    monkeypatch.setattr(storage, "open_tables", lambda *arguments: tables)
    sample = np.random.default_rng(0).integers(numbers.start, numbers.stop, 2000)
    assert check_recurrence(agents.Tablebase(5), sample) == 2000


@pytest.mark.slow
def test_all_five_piece_tables_if_they_have_been_solved():
    """Run with CHECKERS_FIVE_PIECES set to a cache folder. It solves them there if need be."""
    if "CHECKERS_FIVE_PIECES" not in os.environ:
        pytest.skip("solving five pieces takes minutes")
    tablebase = agents.Tablebase(5, cache=os.environ["CHECKERS_FIVE_PIECES"])
    plies, stretch, _ = tablebase.tables
    total = 0
    for start in range(FIRST[5], FIRST[6], 2**21):
        games = tablebase.games(np.arange(start, min(start + 2**21, FIRST[6])))
        total += (is_possible(games, tablebase) & (games["own"] > 0) & (games["enemy"] > 0)).sum()
    assert total == 139_450_808
    assert plies.max(initial=0, where=plies != solving.DRAWN) == 162
    assert stretch.max(initial=0, where=plies != solving.DRAWN) == 60
    numbers = np.random.default_rng(0).integers(FIRST[5], FIRST[6], 150_000)
    longest = np.flatnonzero(plies // 10 == 15)[:5000]
    assert check_recurrence(tablebase, np.concatenate([numbers, longest])) > 90_000


def test_values_follow_from_the_independent_rules(tablebase):
    numbers = np.random.default_rng(0).integers(FIRST[2], len(tablebase.tables.plies), 500)
    assert check_recurrence(tablebase, numbers) > 300


def test_samples_are_fair_and_know_when_they_are_whole(three_pieces):
    every = three_pieces.critical_positions(10**7, np.random.default_rng(0))
    sample = three_pieces.critical_positions(3000, np.random.default_rng(0))
    assert (every.exact, sample.exact, len(set(sample.numbers))) == (True, False, 3000)
    assert np.isin(sample.numbers, every.numbers).all()
    assert sample.numbers.mean() == pytest.approx(every.numbers.mean(), rel=0.03)
    assert three_pieces.critical_positions(len(every), np.random.default_rng(0)).exact
    assert not three_pieces.critical_positions(len(every) - 1, np.random.default_rng(0)).exact


@pytest.mark.slow
def test_every_position_of_three_pieces_on_6x6():
    tablebase = agents.Tablebase(3, variant="american-6x6")
    # 12 squares take any of the four kinds of piece, and the 6 of the end rows take three.
    ways = np.polynomial.Polynomial([1, 4]) ** 12 * np.polynomial.Polynomial([1, 3]) ** 6
    numbers = np.arange(1, len(tablebase.tables.plies))
    assert check_recurrence(tablebase, numbers) == ways.coef[1:4].sum()


@pytest.mark.slow
def test_6x6_as_a_player_and_a_pickle():
    tablebase = pickle.loads(pickle.dumps(agents.Tablebase(4, variant="american-6x6")))
    assert repr(tablebase) == "Tablebase(pieces=4, variant='american-6x6')"
    assert tablebase.path.name == "endgames-american-6x6-4-v2.bin"
    rng = np.random.default_rng(0)
    assert check_recurrence(tablebase, tablebase.critical_positions(2000, rng).numbers) == 2000
    for board in tablebase.winnable_positions(100, rng).boards(0, 100):
        assert board.variant is AMERICAN_6X6
        winner = board.turn
        for _ in range(tablebase.probe(board).plies):
            assert board.outcome() is None
            board.push(tablebase.choose(board))
        assert board.outcome().winner == winner

import copy
import io
import json
import re
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import agents
from agents import annotate
from agents.search.analysis import Line
from checkers_env import Board, Color, Rules, pdn

QUICK = {"nodes": 5000, "tablebase": 3}


def game_of(text):
    [game] = pdn.parse(text)
    return game


def reread(game):
    text = io.StringIO()
    pdn.write(game, text)
    return game_of(text.getvalue())


class Scripted:
    """An agent and its engine, with Black's value after given moves. Elsewhere it is level."""

    def __init__(self, values):
        self.values, self.searched = values, []

    def __call__(self, obs, mask):
        raise AssertionError("only the engine judges")

    def with_engine(self, **limits):
        self.limits = limits
        return self

    def new_game(self):
        self.searched.clear()

    def analyze(self, board):
        self.searched.append(" ".join(map(str, board.move_stack)))
        value = self.values.get(self.searched[-1], 0.0) * (1 if board.turn == Color.BLACK else -1)
        return SimpleNamespace(lines=[Line(value, tuple(board.legal_moves[:1]))])


@pytest.mark.parametrize(
    ("after", "kind", "mark"),
    [
        (-0.19, None, None),
        (-0.2, "inaccuracy", "?!"),
        (-0.35, "mistake", "?"),
        (-1, "blunder", "??"),
    ],
)
def test_the_mark_follows_the_loss(after, kind, mark):
    result = annotate(game_of("1. 9-13"), agent=Scripted({"9-13": after}))
    assert result.values == [0, after]
    assert [each.kind for each in result.mistakes] == [kind] * bool(kind)
    assert result.game.marks.get(1) == mark


def test_the_better_line_is_the_best_of_the_other_moves():
    values = {"11-15 24-20": 0.4, "11-15 22-18": -0.05}
    result = annotate(game_of("1. 11-15 24-20"), agent=Scripted(values))
    [mistake] = result.mistakes
    assert mistake[:2] == (2, Color.WHITE)
    assert (mistake.before, mistake.after) == (0.05, -0.4)
    assert list(map(str, mistake.line)) == ["22-18", "15x22", "25x18"]  # to the end of the exchange
    assert result.game.comments == {2: "[Engine] Mistake (+0.40 for Black): 22-18 was better."}
    better = pdn.Variation(moves=list(mistake.line), comments={3: "+0.05 for White"})
    assert result.game.variations == {2: [better]}


def test_a_loss_that_shows_late_is_laid_on_the_move_that_caused_it():
    """After 9-13 22-18 every move loses, which the search sees only once one is played."""
    replies = game_of("1. 9-13 22-18").end().legal_moves
    values = {f"9-13 22-18 {move}": -0.7 for move in replies}
    result = annotate(game_of("1. 9-13 22-18 2. 12-16"), agent=Scripted(values))
    assert [(each.ply, each.kind) for each in result.mistakes] == [(1, "blunder")]
    assert result.values == [0, -0.7, -0.7, -0.7]


def test_a_slower_win_is_no_mistake_and_a_forced_move_is_not_searched():
    engine = Scripted({"": 1.0, "11-15": 0.7, "11-15 22-18 15x22": 0.7})
    assert annotate(game_of("1. 11-15 22-18 2. 15x22"), agent=engine).mistakes == []
    assert engine.searched == ["", "11-15", "11-15 22-18 15x22"]
    assert engine.limits == {"seconds": 0.1}


def test_the_games_own_notes_stay_and_annotating_again_replaces_only_ours():
    game = game_of("1. 9-13! {Bold} (1. 11-15 {level} 23-19) 22-18 {Mistake? No.} 2. 12-16")
    before = copy.deepcopy(game)
    engine = Scripted({"9-13": -0.4, "9-13 22-18": -0.4, "9-13 22-18 12-16": -0.4})
    once = reread(annotate(game, agent=engine).game)
    assert game == before
    assert once.marks == {1: "! $2"}
    assert once.comments[1] == "Bold [Engine] Mistake (+0.40 for White): 9-14 was better."
    assert once.variations[1][1:] == game.variations[1]
    assert annotate(once, agent=engine).game == once
    cleared = annotate(once, agent=Scripted({})).game
    assert (cleared.marks, cleared.comments) == (game.marks, game.comments)
    assert cleared.variations == game.variations


NOTE = "[Engine] Mistake (+0.40 for White): 9-14 was better."
BETTER = "(1. 9-14 21-17 2. 14x21 {level})"


@pytest.mark.parametrize(
    ("comment", "line", "words", "line_words"),
    [
        (NOTE, BETTER, "", ""),
        (NOTE.removeprefix("[Engine] "), BETTER, "", ""),  # as version 0.1 wrote it
        (f"{NOTE} Indeed.", BETTER, "Indeed. ", ""),
        (f"Oh. {NOTE[:-1]}, I think.", BETTER, "Oh. I think. ", ""),
        (NOTE.replace("was", "was much"), BETTER, "much ", ""),
        (textwrap.fill(NOTE, 9), BETTER.replace("{", "{\n"), "", ""),
        (NOTE.replace("9-", "9-\r\n"), BETTER, "", ""),
        (NOTE, BETTER.replace("level", "level, and safe"), "", "and safe "),
        (NOTE, "", "", ""),
    ],
)
def test_an_edited_note_is_replaced_and_the_added_words_stay(comment, line, words, line_words):
    engine = Scripted({"9-13": -0.4})
    once = reread(annotate(game_of(f"1. 9-13? {{{comment}}} {line}"), agent=engine).game)
    assert (once.marks, once.comments) == ({1: "?"}, {1: words + NOTE})
    assert [each.comments for each in once.variations[1]] == [{3: f"{line_words}level"}]
    assert annotate(once, agent=engine).game == once


def test_a_problem_gets_its_solution_once():
    result = annotate(game_of('[FEN "B:W13:BK18"] {Black to win} *'), **QUICK)
    solved = reread(result.game)
    assert (str(solved.moves[0]), solved.end().outcome().winner) == ("18-14", Color.BLACK)
    assert solved.comments == {0: "Black to win [Engine] Solution:", 3: "Black wins"}
    assert result.values == [1] * 4
    assert "Solution (Black wins): 18-14 13-9 14x5" in repr(result)
    assert annotate(solved, **QUICK).game == solved
    assert annotate(solved, agent=Scripted({})).game.comments[1] == "level"
    solved.comments[1] = "The key"
    assert annotate(solved, agent=Scripted({})).game.moves == solved.moves


def test_endings_are_exact_and_play_may_go_on_after_a_draw():
    won = annotate(game_of('[FEN "W:W14:B9"] 1... 14x5'), agent=Scripted({}))
    assert won.values == [-1, -1]
    board, engine = Board("B:WK32:BK1"), Scripted({})
    for move in ["1-5", "32-28", "5-1", "28-32"] * 2:
        board.push(move)
    engine.values[" ".join(map(str, board.move_stack))] = 0.05
    assert annotate(pdn.Game.from_board(board), agent=engine).values[-1] == 0  # by repetition
    board.push("1-5")
    assert annotate(pdn.Game.from_board(board), agent=engine).values[-2] == 0.05


def test_in_solved_endgames_exactly_the_moves_that_change_the_result_are_marked(three_pieces):
    tablebase, rng, marked = three_pieces, np.random.default_rng(0), 0
    for fen in "B:WK32:BK10,K15", "W:W21,K30:B9", "B:W13:BK18", "B:W7:BK19", "B:W5:BK6":
        board, changes = Board(fen, rules=Rules(repetitions=None)), []
        while len(board.move_stack) < 12 and not board.outcome():
            before = tablebase.probe(board).value
            board.push(board.legal_moves[rng.integers(len(board.legal_moves))])
            after = 1 if board.outcome() else -tablebase.probe(board).value
            changes += [len(board.move_stack)] * (after < before)
        result = annotate(pdn.Game.from_board(board), **QUICK)
        assert [each.ply for each in result.mistakes] == changes
        marked += len(changes)
    assert marked >= 3


@pytest.fixture(scope="module")
def lost():
    """A game that `greedy` loses."""
    [game, _] = agents.match("greedy", "alphabeta:6", pairs=1, seed=0).games
    return annotate(game, **QUICK)


def test_a_real_game_reads_back_with_legal_lines_and_is_the_same_every_time(lost):
    loser = Color.BLACK if lost.game.tags["Black"] == "greedy" else Color.WHITE
    assert lost.values[-1] == (-1 if loser == Color.BLACK else 1)
    assert abs(lost.values[0]) < 0.15
    assert any(each.color == loser for each in lost.mistakes)
    assert len(lost.values) == len(lost.game.moves) + 1
    assert reread(lost.game) == lost.game
    for ply, [line] in lost.game.variations.items():
        moves = lost.game.moves[: ply - 1] + line.moves
        assert not any(move.captures for move in pdn.Game(moves=moves).end().legal_moves)
    assert annotate(lost.game, **QUICK) == lost
    assert len(json.loads(json.dumps(lost.as_dict()))["mistakes"]) == len(lost.mistakes)


def test_the_graph_and_the_table_show_the_mistakes_and_keep_names_as_text():
    game = game_of('[Black "<b>$a^$"] 1. 11-15 24-20')
    result = annotate(game, agent=Scripted({"11-15 24-20": 0.6}))
    course, blunders = result.plot().axes[0].lines
    assert course.get_xydata().tolist() == [[0.5, 0], [1, 0], [1.5, 0.6]]
    assert blunders.get_xydata().tolist() == [[1.5, 0.6]]
    assert "1... 24-20??" in repr(result)
    assert "(Black): no mistake found. White: 1 blunder." in repr(result)
    html = result._repr_html_()
    assert "data:image/png" in html
    assert "&lt;b&gt;$a^$ (Black) v White" in html


def test_a_game_without_moves_has_one_value():
    result = annotate(pdn.Game(), agent=Scripted({}))
    assert (result.values, result.mistakes) == ([0], [])
    assert "no mistake found" in result._repr_html_()


@pytest.mark.parametrize(
    ("game", "options", "message"),
    [
        ("1. 11-15", {}, "one pdn.Game"),
        ([pdn.Game()], {}, "one pdn.Game"),
        (pdn.Game(moves=["11-18"]), QUICK, "11-18 is illegal"),
        (pdn.Game(), {"agent": "greedy"}, "has no engine"),
        (pdn.Game(), {"seconds": 0}, "seconds must be"),
        (pdn.Game(tags={"GameType": "25"}), {"agent": "pretrained-1"}, "this game is russian"),
    ],
)
def test_bad_input_names_the_cause(game, options, message):
    with pytest.raises(ValueError, match=message):
        annotate(game, **options)


@pytest.mark.parametrize(
    ("event", "details"), [("Bo v Ann", "1-0"), ("Ann v Bo", "1-0"), ("Open", "Open, 1-0")]
)
def test_the_page_names_the_players_once(tmp_path, event, details):
    tags = {"Event": event, "Black": "Ann", "White": "Bo", "Result": "1-0"}
    game = pdn.Game.from_start(Board(), [], tags=tags)
    annotate(game, agent=Scripted({})).save_html(tmp_path / "game.html")
    page = re.sub(r"\\u206[89]", "", (tmp_path / "game.html").read_text(encoding="utf-8"))
    assert f'"title":"Ann (Black) v Bo (White)","details":"{details}"' in page

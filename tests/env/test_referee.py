from types import SimpleNamespace

import pytest

from checkers_env import Board, Color, IllegalMoveError, Termination
from checkers_env.referee import Referee, play_positions, rooted

BLACK, WHITE = Color
NAMES = {BLACK: "Ann", WHITE: "Bot"}
DOUBLE_JUMP = "B:W14,23,29:B1,9"


def player(**methods):
    return SimpleNamespace(**{"choose": lambda board: board.legal_moves[0], **methods})


def played(referee):
    return list(map(str, referee.board.move_stack))


def test_a_persons_bad_move_costs_nothing_and_a_programs_costs_the_game():
    referee = Referee(Board())
    with pytest.raises(IllegalMoveError):
        referee.play("11-18")
    referee.play("11-15")
    assert referee.ask(player(choose=lambda board: "22-15")) is None
    assert referee.outcome == (BLACK, Termination.FORFEIT)
    tags = referee.record(NAMES, {"Event": "Test"}).tags
    assert (tags["Event"], tags["Result"], tags["Termination"]) == ("Test", "1-0", "forfeit")
    assert tags["Reason"].startswith("Bot made an illegal move: 22-15")


def test_a_forfeit_in_mid_jump_leaves_the_board_before_the_move():
    referee = Referee(Board(DOUBLE_JUMP))
    assert referee.ask(lambda obs, mask: [-1] if obs[0, 4].any() else mask.argmax(1)) is None
    assert (referee.board.fen(), referee.outcome.winner) == (DOUBLE_JUMP, WHITE)


def test_undo_goes_back_to_the_last_choice_whether_it_was_stepped_or_pushed():
    referee = Referee(Board(DOUBLE_JUMP))
    first, second = referee.board.actions("9x27")
    assert not referee.can_undo(BLACK)
    referee.step(first)
    assert (referee.undo(BLACK), referee.board.fen()) == ([], DOUBLE_JUMP)
    referee.step(first)
    referee.step(second)
    assert str(referee.ask(player())) == "29-25"
    referee.lose(BLACK, Termination.RESIGNATION)
    assert (referee.undo(BLACK), referee.outcome) == ([], None)
    assert list(map(str, referee.undo(BLACK))) == ["9x18x27", "29-25"]
    assert referee.board.fen() == DOUBLE_JUMP
    with pytest.raises(ValueError, match="no move to take back"):
        referee.undo(BLACK)


def test_an_offer_stands_until_the_other_side_has_moved():
    referee = Referee(Board())
    referee.offer_draw(BLACK)
    referee.play("11-15")
    assert referee.draw_offer is BLACK
    referee.ask(player())
    assert referee.draw_offer is None
    referee.ask(player(wants_draw=lambda board: True))
    assert referee.ask(player(wants_draw=lambda board: True)) is None
    assert (referee.outcome, len(played(referee))) == ((None, Termination.AGREEMENT), 3)


def test_a_rooted_board_forgets_its_moves_but_not_its_repetitions():
    board = Board("B:WK32:BK1")
    for move in ["1-5", "32-28", "5-1", "28-32", "1-5", "32-28", "5-1"]:
        board.push(move)
    referee = Referee(rooted(board))
    referee.play("28-32")
    assert (played(referee), referee.outcome) == (["28-32"], (None, Termination.REPETITION))


@pytest.mark.parametrize(
    ("variant", "result", "game_type"),
    [("american-6x6", "0-1", None), ("russian", "0-1", "25"), ("international", "0-2", "20")],
)
@pytest.mark.slow
def test_the_first_movers_resignation_is_written_as_its_game_writes_it(variant, result, game_type):
    referee = Referee(rooted(Board(variant=variant)))
    referee.lose(referee.board.turn, Termination.RESIGNATION)
    tags = referee.record(NAMES).tags
    assert (referee.board.variant.name, tags["Result"]) == (variant, result)
    assert game_type is None or tags["GameType"] == game_type


def test_a_batch_of_choices_is_halved_to_find_a_crash_and_may_give_up_one_game():
    boards, sizes = [Board(), Board(DOUBLE_JUMP), Board("B:W32:B1"), Board()], []

    def choose_many(boards):
        sizes.append(len(boards))
        if DOUBLE_JUMP in map(Board.fen, boards):
            raise KeyError
        return [b.legal_moves[0] if len(b.pieces) > 2 else IllegalMoveError("no") for b in boards]

    faults = play_positions(player(choose_many=choose_many), boards)
    assert [fault[:7] for fault in faults] == ["", "crashed", "made an", ""]
    assert ([len(board.move_stack) for board in boards], sizes) == ([1, 0, 0, 1], [4, 2, 1, 1, 2])
    assert (
        "gave 0 moves for 1" in play_positions(player(choose_many=lambda boards: []), [Board()])[0]
    )

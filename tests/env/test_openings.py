import csv

import pytest

from checkers_env import Color, Rules
from checkers_env.openings import ballot_boards, ballots


@pytest.mark.parametrize(
    ("deck", "size", "turn"), [("two-move", 43, Color.BLACK), ("three-move", 156, Color.WHITE)]
)
def test_each_ballot_is_legal_and_listed_once(deck, size, turn):
    rules = Rules(quiet_plies=9)
    boards = ballot_boards(deck, rules=rules)
    assert len(boards) == len(set(ballots(deck))) == size
    assert {(board.turn, board.outcome(), board.rules) for board in boards} == {(turn, None, rules)}


def test_lost_openings_are_left_out():
    assert ("9-13", "21-17", "5-9") in ballots("three-move")
    assert ("9-13", "21-17", "10-14") not in ballots("three-move")
    assert ("11-15", "23-19") in ballots("two-move")
    assert ("9-14", "21-17") not in ballots("two-move")


@pytest.mark.parametrize("deck", ["two-move", "three-move"])
def test_the_decks_are_the_published_ones(deck, shared_data):
    table = shared_data / "facts" / f"{deck.replace('-', '_')}_ballots.tsv"
    rows = csv.DictReader(table.read_text().splitlines(), delimiter="\t")
    played = [row for row in rows if row["status"] in ("standard", "crossboard", "mailplay")]
    assert sorted(ballots(deck)) == sorted(tuple(row["moves"].split()) for row in played)


def test_an_unknown_deck():
    with pytest.raises(ValueError, match="'two-move', 'three-move'"):
        ballots("eleven-man")

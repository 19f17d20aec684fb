"""What tags mean: the result, the starting position, the rules and the kind of draughts."""

import dataclasses
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from checkers_env import notation
from checkers_env.board import Board
from checkers_env.checks import brief
from checkers_env.errors import FenError
from checkers_env.terms import Rules

KNOWN_NAMES = (
    *("Event", "Site", "Date", "Round", "Black", "White", "Result", "BlackElo", "WhiteElo"),
    *("FEN", "GameType", "HouseRules"),
)
_SPELLINGS = {name.lower(): name for name in KNOWN_NAMES}
_STANDARD_FEN = re.compile(r"[BW](:[BW](K?\d+(-\d+)?(,K?\d+(-\d+)?)*)?){2}\.?", re.ASCII)

# Where draws score 1, a win scores 2. Black's pieces are red on most boards.
_RESULTS = {
    spelling: result
    for result, spellings in {
        "1-0": "1-0 2-0 blackwins blackwin blackwon redwins redwin redwon bw rw",
        "0-1": "0-1 0-2 whitewins whitewin whitewon ww",
        "1/2-1/2": "1/2-1/2 1-1 1/2 0.5-0.5 .5-.5 = =-= draw drawn",
        "*": "* 0-0",
    }.items()
    for spelling in spellings.split()
}
_RESULT_SIGNS = str.maketrans(
    {"\u2044": "/", ",": ".", " ": None, "O": "0"} | dict.fromkeys(notation.DASHES + ":", "-")
)

_OTHER_GAMES = {
    "0": "chess",
    "20": "international draughts",
    "22": "Italian draughts",
    "23": "pool checkers",
    "24": "Spanish draughts",
    "25": "Russian draughts",
    "26": "Brazilian draughts",
    "27": "Canadian draughts",
    "28": "Portuguese draughts",
    "29": "Czech draughts",
    "30": "Turkish draughts",
    "31": "Thai draughts",
    "40": "Frisian draughts",
    "41": "Spantsiretti draughts",
}
_OUR_GAME = re.compile(r"(american|english)( checkers| draughts)?|checkers", re.IGNORECASE)
_OTHER_VARIANT = re.compile(
    r"international|italian|pool|spanish|russian|brazilian|canadian|portuguese|czech|turkish|thai"
    r"|frisian|frysk|spantsiretti|antidraughts|breakthrough|giveaway|suicide|losing",
    re.IGNORECASE,
)


def standard(tags: Mapping[str, str]) -> dict[str, str]:
    """The tags with standard names, and with `Result`, `FEN` and `GameType` in standard form."""
    tidy = {standard_name(name): str(value) for name, value in tags.items()}
    if result := read_result(tidy.get("Result", "")):
        tidy["Result"] = result
    if "FEN" in tidy and not _STANDARD_FEN.fullmatch(tidy["FEN"]):
        with suppress(FenError):  # `starting_board` reports it
            tidy["FEN"] = notation.write_fen(*notation.read_fen(tidy["FEN"]))
    if re.match(r"21,.,8,8,[AS]", kind := tidy.get("GameType", "")) or _OUR_GAME.fullmatch(kind):
        tidy["GameType"] = "21"  # moves are written in numbers
    return tidy


def standard_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d_]\w*", name):
        raise ValueError(
            f"a tag's name is a letter and then letters, digits or '_', not {brief(name)}"
        )
    return _SPELLINGS.get(name.lower(), name[0].upper() + name[1:] if name.isascii() else name)


def read_result(text: str) -> str | None:
    """The standard form of a result, or `None` if the text is not one."""
    plain = unicodedata.normalize("NFKC", text[:40]).translate(_RESULT_SIGNS)
    return _RESULTS.get(plain.lower().replace("--", "-").rstrip(".!"))


def result_in(tags: Mapping[str, str]) -> str:
    """The result in standard tags, which may have a remark after it, as in `1-0 (time)`."""
    return read_result(tags.get("Result", "").strip().partition(" ")[0]) or "*"


def describing(start: Board) -> dict[str, str]:
    """The tags from which `starting_board` makes this board."""
    tags = {}
    if start.fen() != notation.STARTING_FEN:
        tags["FEN"] = start.fen()
    if start.rules != Rules():
        settings = dataclasses.asdict(start.rules).items()
        tags["HouseRules"] = " ".join(f"{name}={value}".lower() for name, value in settings)
    return tags


def starting_board(tags: Mapping[str, str]) -> Board:
    """The board that standard tags describe."""
    check_kind(tags)
    fen = tags.get("FEN", "").strip()
    if not fen and "1" in (tags.get("Setup"), tags.get("SetUp")):
        raise ValueError("the Setup tag announces a position, but the FEN tag is missing or empty")
    return Board(fen or notation.STARTING_FEN, rules=read_rules(tags.get("HouseRules", "")))


def check_kind(tags: Mapping[str, str]) -> None:
    """Raise `ValueError` if the tags announce another game than American checkers."""
    given = tags.get("GameType", "")
    kind, *details = given.replace(" ", "").split(",")
    if kind not in ("", "?", "21") or details[1:3] not in ([], ["8", "8"]):
        game = _OTHER_GAMES.get(kind, "another kind of draughts")
        raise ValueError(f"this is {game} (GameType {brief(given)}), not American checkers (21)")
    if _OTHER_VARIANT.search(variant := tags.get("Variant", "")):
        raise ValueError(
            f"this is another kind of draughts (Variant {brief(variant)}), not American checkers"
        )


def read_rules(text: str) -> Rules:
    words = {"true": True, "false": False, "none": None}
    settings: dict[str, Any] = {}
    try:
        for setting in text.lower().split():
            name, value = setting.split("=")
            settings[name] = words[value] if value in words else int(value)
        return Rules(**settings)
    except (TypeError, ValueError):
        raise ValueError(
            f"bad HouseRules tag {brief(text)}: write it like "
            "'forced_capture=false repetitions=3 quiet_plies=none'"
        ) from None

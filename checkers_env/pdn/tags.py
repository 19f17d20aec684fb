"""What tags mean: the result, the starting position, the rules and the kind of draughts."""

import dataclasses
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from checkers_env import notation
from checkers_env.board import Board
from checkers_env.support.checks import brief
from checkers_env.terms import Color, Rules
from checkers_env.variants import AMERICAN, AMERICAN_6X6, INTERNATIONAL, VARIANTS, Variant

KNOWN_NAMES = (
    *("Event", "Site", "Date", "Round", "Black", "White", "Result", "BlackElo", "WhiteElo"),
    *("FEN", "GameType", "HouseRules", "QuietPlies"),
)
_SPELLINGS = {name.lower(): name for name in KNOWN_NAMES}
_STANDARD_FEN = re.compile(r"[BW](:[BW](K?\d+(-\d+)?(,K?\d+(-\d+)?)*)?){2}", re.ASCII)

# Scores give the first mover's points first. Black's pieces are red on most boards.
_MEANINGS = {
    spelling: meaning
    for meaning, spellings in {
        "first": "1-0 2-0 1-o 2-o",
        "second": "0-1 0-2 o-1 o-2",
        "black": "blackwins blackwin blackwon redwins redwin redwon bw rw",
        "white": "whitewins whitewin whitewon ww",
        "draw": "1/2-1/2 1-1 1/2 0.5-0.5 .5-.5 = =-= draw drawn",
        "0-0": "0-0",  # both players lost
        "*": "*",
    }.items()
    for spelling in spellings.split()
}
_RESULT_SIGNS = str.maketrans(
    {"\u2044": "/", ",": ".", " ": None} | dict.fromkeys(notation.DASHES + ":", "-")
)
# Points that `_MEANINGS` does not list, such as 1+ - 1- or 1.01-0.99. One and a half reads 11/2.
_POINTS = r"(\d{0,2}1/2|\d{1,2}(?:\.\d{1,3})?)"
_SCORE = re.compile(rf"-?{_POINTS}[+-]?-{_POINTS}[+-]?")
_REMARK = re.compile(r" +(?:[(\[{]|[^\W\d]{2})")

_SET_UP_ON_LIDRAUGHTS = "99"  # its GameType for an international game from a set-up position
_GAME_TYPES = {
    "0": "chess",
    "20": "international draughts",
    "21": "American checkers",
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
_PLAYABLE = {str(each.game_type): each for each in VARIANTS.values() if each.game_type}
_PLAYABLE[_SET_UP_ON_LIDRAUGHTS] = INTERNATIONAL
_NAMED_GAME = re.compile(
    r"(american|english|russian|brazilian|international)( checkers| draughts)?|checkers", re.I
)
_FLYING_VARIANT = re.compile(r"russian|brazilian|international", re.IGNORECASE)
_OTHER_VARIANT = re.compile(
    r"italian|pool|spanish|canadian|portuguese|czech|turkish|thai"
    r"|frisian|frysk|spantsiretti|antidraughts|breakthrough|giveaway|suicide|losing",
    re.IGNORECASE,
)


def standard(tags: Mapping[str, str], doubt: Callable[[str], None] | None = None) -> dict[str, str]:
    """The tags with standard names, and with `GameType`, `Result` and `FEN` in standard form.

    `doubt` is as in `notation.read_position`.
    """
    tidy = {standard_name(name): str(value) for name, value in tags.items()}
    if named := _NAMED_GAME.fullmatch(tidy.get("GameType", "")):
        tidy["GameType"] = game_type(VARIANTS.get((named[1] or "").lower(), AMERICAN))
    variant = AMERICAN
    with suppress(ValueError):  # `starting_board` reports it, and a bad FEN too
        variant = variant_in(tidy) or AMERICAN
        other_notation = "NS" if variant.letters else "AS"  # than the one that moves are written in
        unstandard = rf"\d+,.,\d+,\d+,[{other_notation}]| *{_SET_UP_ON_LIDRAUGHTS}"
        if re.match(unstandard, tidy.get("GameType", "")):
            tidy["GameType"] = game_type(variant)
        if _STANDARD_FEN.fullmatch(tidy.get("FEN", "").removesuffix(".")):
            tidy["FEN"] = tidy["FEN"].removesuffix(".")
        elif "FEN" in tidy:
            turn, pieces, quiet = notation.read_position(tidy["FEN"], variant, doubt)
            tidy["FEN"] = notation.write_fen(turn, pieces)
            if quiet:  # the standard's FEN has no place for it
                tidy["QuietPlies"] = str(quiet)
    if result := read_result(tidy.get("Result", ""), variant):
        tidy["Result"] = result
    return tidy


@lru_cache(maxsize=256)
def standard_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[^\W\d_]\w*", name):
        raise ValueError(
            f"a tag's name is a letter and then letters, digits or '_', not {brief(name)}"
        )
    return _SPELLINGS.get(name.lower(), name[0].upper() + name[1:] if name.isascii() else name)


def read_result(text: str, variant: Variant) -> str | None:
    """A result as `variant` writes it, or `None` if the text is no spelling of one of those."""
    return _written(_MEANINGS.get(plain_result(text).replace("--", "-")), variant)


def result_of(text: str, variant: Variant) -> str:
    """Who won, as `variant` writes it, by any score. A remark may follow, as in `1-0 (time)`."""
    for part in text, _REMARK.split(text[:40])[0], text.strip().partition(" ")[0]:
        if result := read_result(part, variant) or _written(_meaning_of_score(part), variant):
            return result
    return "*"


def plain_result(text: str) -> str:
    """Equal for texts that differ only in case, spaces or the shapes of their signs."""
    return unicodedata.normalize("NFKC", text[:40]).translate(_RESULT_SIGNS).lower().rstrip(".!")


def _meaning_of_score(text: str) -> str | None:
    """The standard's other result formats share a draw's two points unevenly."""
    score = _SCORE.fullmatch(plain_result(text))
    if not score:
        return None
    first, second = (float(points.replace("1/2", ".5")) for points in score.groups())
    if not (first and second):
        return "first" if first else "second" if second else None
    return "draw" if first == second or math.isclose(first + second, 2) else None


@lru_cache(maxsize=64)
def _written(meaning: str | None, variant: Variant) -> str | None:
    winners: dict[str, Color | None] = {color.name.lower(): color for color in Color}
    winners |= {"first": variant.first, "second": variant.first.other, "draw": None}
    return variant.results[winners[meaning]] if meaning in winners else meaning


def describing(start: Board) -> dict[str, str]:
    """The tags from which `starting_board` makes this board."""
    tags = {}
    variant = start.variant
    if variant is not AMERICAN:
        tags["GameType"] = game_type(variant)
    if start.key() != Board(variant=variant).key():
        tags["FEN"] = start.fen()
    if start.rules != variant.rules:
        settings = dataclasses.asdict(start.rules).items()
        tags["HouseRules"] = " ".join(f"{name}={value}".lower() for name, value in settings)
    return tags


def starting_board(tags: Mapping[str, str]) -> Board:
    """The board that standard tags describe."""
    variant = variant_in(tags) or AMERICAN
    fen = tags.get("FEN", "").strip()
    if not fen and "1" in (tags.get("Setup"), tags.get("SetUp")):
        raise ValueError("the Setup tag announces a position, but the FEN tag is missing or empty")
    if fen and "QuietPlies" in tags:
        fen += f":H{tags['QuietPlies']}"
    rules = read_rules(tags["HouseRules"], variant) if "HouseRules" in tags else None
    return Board(fen or None, rules=rules, variant=variant)


def game_type(variant: Variant) -> str:
    """Its GameType tag. The small board has no number of its own."""
    return str(variant.game_type or f"{AMERICAN.game_type},B,{variant.size},{variant.size},N1,0")


def title(variant: Variant) -> str:
    return _GAME_TYPES.get(game_type(variant), f"{variant.size}x{variant.size} checkers")


def variant_in(tags: Mapping[str, str]) -> Variant | None:
    """The game that the tags announce, if any. Raises `ValueError` if it cannot be played."""
    given = tags.get("GameType", "")
    label = tags.get("Variant", "")
    if not given and not label:
        return None
    number, *details = given.replace(" ", "").split(",")
    variant = _PLAYABLE.get(number)
    if variant is AMERICAN and details[1:3] == [str(AMERICAN_6X6.size)] * 2:
        variant = AMERICAN_6X6
    if variant and details[1:3] not in ([], [str(variant.size)] * 2):
        raise ValueError(f"this is another kind of draughts (GameType {brief(given)})")
    if not variant and number not in ("", "?"):
        game = _GAME_TYPES.get(number, "another kind of draughts")
        raise ValueError(f"this is {game} (GameType {brief(given)}), which cannot be played here")
    named = VARIANTS[name[0].lower()] if (name := _FLYING_VARIANT.search(label)) else variant
    if _OTHER_VARIANT.search(label) or (variant and named is not variant):
        raise ValueError(f"this is another kind of draughts (Variant {brief(label)})")
    return named


def read_rules(text: str, variant: Variant) -> Rules:
    words = {"true": True, "false": False, "none": None}
    settings: dict[str, Any] = {}
    try:
        for setting in text.lower().split():
            name, value = setting.split("=")
            settings[name] = words[value] if value in words else int(value)
        return variant.rules_from(settings)
    except ValueError:
        raise ValueError(
            f"bad HouseRules tag {brief(text)}: write it like "
            "'forced_capture=false repetitions=3 quiet_plies=none'"
        ) from None

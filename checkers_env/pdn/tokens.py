"""Text to tokens, through a small window on the file."""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from checkers_env.checks import brief
from checkers_env.pdn import escaping, limits, patterns

_LOOKAHEAD = 2 * limits.MAX_TAG_LENGTH + 1000  # no token but a comment is longer
_BRACE = re.compile("[{}]")
_LINE_END = re.compile("\n")


class Kind(Enum):
    TAG = auto()
    POSITION = auto()  # a FEN on a line of its own
    SETUP = auto()  # /FEN "..."/
    NUMBER = auto()
    MOVE = auto()
    MARK = auto()
    COMMENT = auto()
    OPEN = auto()
    CLOSE = auto()
    RESULT = auto()
    PROSE = auto()
    FAULT = auto()
    FILLER = auto()  # stands for a long run of nothing, so that limits apply to that too


class Token(NamedTuple):
    """`value` is a tag's value, a mark's standard form, a number's digits, or a fault's cause."""

    kind: Kind
    text: str
    value: str
    name: str  # a tag's; "?" for a tag that cannot be read
    line: int
    breaks: int  # line ends since the last token
    end: int  # characters from the start of the file


class Scanner:
    """Iterates over tokens. Some text reads differently inside a game, so the caller sets:

    Attributes:
        playing: Whether the present game has had a move.
        number: Its last move number, or 0.
    """

    def __init__(self, pieces: Iterator[str]) -> None:
        self.playing, self.number = False, 0
        self._pieces, self._text, self._at, self._dropped = pieces, "", 0, 0
        self._line, self._breaks, self._last = 1, 0, Kind.FILLER

    def __iter__(self) -> Iterator[Token]:
        while True:
            if len(self._text) - self._at < _LOOKAHEAD:
                self._fill(_LOOKAHEAD)
            gap = patterns.GAP.match(self._text, self._at)
            assert gap
            self._pass(gap.end())
            if self._at == len(self._text):
                return
            yield self._take(Kind.FILLER, self._at) if len(gap[0]) >= 4000 else self._next()

    def _fill(self, wanted: int) -> bool:
        """Read until `wanted` characters lie ahead. False if the file has no more."""
        pieces, ahead = [], len(self._text) - self._at
        while ahead < wanted and (piece := next(self._pieces, None)) is not None:
            pieces.append(piece)
            ahead += len(piece)
        if pieces:
            done = max(0, self._at - 8)  # patterns look back a little
            self._text = "".join([self._text[done:], *pieces])
            self._at, self._dropped = self._at - done, self._dropped + done
        return bool(pieces)

    def _pass(self, end: int) -> None:
        breaks = self._text.count("\n", self._at, end)
        self._at, self._line, self._breaks = end, self._line + breaks, self._breaks + breaks

    def _take(self, kind: Kind, end: int, value: str = "", name: str = "") -> Token:
        text = self._text[self._at : end]
        token = Token(kind, text, value, name, self._line, self._breaks, self._dropped + end)
        if kind is not Kind.FILLER:
            self._pass(end)
            self._breaks, self._last = 0, kind
        return token

    def _next(self) -> Token:
        match = patterns.TOKEN.match(self._text, self._at)
        if not match:
            return self._prose()
        text, end = match[0], match.end()
        match match.lastgroup:
            case "move" | "open" | "close" as kind:
                return self._take(Kind[kind.upper()], end)
            case "number":
                return self._take(Kind.NUMBER, end, re.sub(r"\D", "", text))
            case "bare" if int(text) == self.number + 1:
                return self._take(Kind.NUMBER, end, text)
            case "mark":
                return self._take(Kind.MARK, end, unicodedata.normalize("NFKC", text))
            case "star":
                return self._star()
            case "result" if not self._play_goes_on(end):
                return self._take(Kind.RESULT, end)
            case "comment":
                return self._comment()
            case "tag":
                return self._tag()
            case "remark":
                return self._remark()
            case "setup" | "position" as kind:
                fen = patterns.FEN_INSIDE.findall(text[text.upper().find("FEN") + 1 :])[0]
                return self._take(Kind[kind.upper()], end, fen, "FEN")
            case "stray":
                return self._take(Kind.FAULT, end, f"this {text!r} closes nothing")
        if text.isdigit() and self._breaks and self._text[end : end + 1] in "\n":
            return self._take(Kind.PROSE, end)  # a page number
        if not self.playing and self._last is not Kind.NUMBER and self._is_title():
            return self._prose()
        return self._take(Kind.FAULT, end, f"{brief(text)} looks like a mistyped move")

    def _is_title(self) -> bool:
        """Whether the line ahead has more words than moves, as '2-move ballots of 1934' has."""
        line = self._text[self._at : self._at + 200].partition("\n")[0].partition("{")[0]
        return len(re.findall(r"[^\W\d]{3,}", line)) > len(patterns.MOVE_INSIDE.findall(line))

    def _prose(self) -> Token:
        if self._last is Kind.NUMBER and (chess := patterns.CHESS_MOVE.match(self._text, self._at)):
            cause = f"{brief(chess[0])} is a move of chess or another game, not American checkers"
            return self._take(Kind.FAULT, chess.end(), cause)
        match = (patterns.PROSE if self.playing else patterns.TITLE).match(self._text, self._at)
        return self._take(Kind.PROSE, match.end() if match else self._at + 1)

    def _star(self) -> Token:
        """A star ends a game, but old files also put one on a forced move."""
        end = self._at + 1
        on_a_move = self._last in (Kind.MOVE, Kind.MARK) and not self._text[end - 2].isspace()
        if self._play_goes_on(end) or (
            on_a_move and not patterns.NO_MORE_PLAY.match(self._text, end)
        ):
            return self._take(Kind.MARK, end, "$7")
        return self._take(Kind.RESULT, end)

    def _play_goes_on(self, end: int) -> bool:
        """Whether the game's next move number comes after what seems to be its end."""
        ahead = patterns.NUMBER_AHEAD.match(self._text, end, end + 200)
        return bool(self.playing and self.number and ahead and int(ahead[1]) == self.number + 1)

    def _tag(self) -> Token:
        for form in patterns.TAGS:
            if tag := form.match(self._text, self._at):
                name = re.sub("[ -]", "", tag["name"])
                return self._take(Kind.TAG, tag.end(), escaping.unquote(tag["value"]), name)
        if aside := patterns.ASIDE.match(self._text, self._at):
            return self._take(Kind.PROSE, aside.end())
        line = self._text[self._at : self._at + 200].partition("\n")[0]
        if not escaping.TAG_OPENING.match(line):
            return self._take(Kind.FAULT, self._at + 1, f"the '[' in {brief(line)} is never closed")
        cause = (
            f"the tag {brief(line)} is never closed, or is longer than "
            f'{limits.MAX_TAG_LENGTH:,} characters; a tag looks like [Event "Club night"]'
        )
        return self._take(Kind.FAULT, self._at + len(line), cause, "?")

    def _find(self, pattern: re.Pattern[str], skip: int) -> int | None:
        """How far ahead the pattern next matches, within the length of a game."""
        while not (match := pattern.search(self._text, self._at + skip)):
            skip = len(self._text) - self._at
            if skip > limits.MAX_GAME_LENGTH or not self._fill(2 * skip):
                return None
        return match.start() - self._at

    def _remark(self) -> Token:
        length = self._find(_LINE_END, 0)
        self._at = len(self._text) if length is None else self._at + length
        self._breaks = max(0, self._breaks - 1)  # its line is not a blank one
        return self._take(Kind.FILLER, self._at)

    def _comment(self) -> Token:
        """A comment that meets a tag and then another '{', or no '}' at all, was left open.

        It is cut off at that tag, so that it spoils one game only.
        """
        seen = 1
        while seen <= limits.MAX_GAME_LENGTH:
            brace = self._find(_BRACE, seen)
            stop = len(self._text) if brace is None else self._at + brace
            if self._text[stop : stop + 1] == "}":
                return self._take(Kind.COMMENT, stop + 1)
            tag = escaping.TAG_OPENING.search(self._text, self._at + seen, stop)
            if tag or brace is None:
                stop = tag.start() if tag else stop
                break
            seen = brace + 1
        opening = brief(self._text[self._at : min(stop, self._at + 40)])
        return self._take(Kind.FAULT, stop, f"the comment {opening} is never closed with '}}'")

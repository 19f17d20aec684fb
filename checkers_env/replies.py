"""The move in a language model's reply.

Every move that the reply mentions is ranked by the words round it, and the best rank must hold
one move alone. Legality never picks among them, or a list of guesses would do for an answer.
"""

import re
import unicodedata
from enum import IntEnum
from typing import NamedTuple

from checkers_env.board import Board
from checkers_env.errors import AmbiguousMoveError, IllegalMoveError, InvalidMoveError, MoveError
from checkers_env.notation import CROSSES, DASHES
from checkers_env.support.checks import brief
from checkers_env.terms import Move

__all__ = ["read_reply"]

MAX_REPLY_LENGTH = 200_000
_CONTEXT = 80  # characters on each side of a move that can bear on its rank

# Each is replaced in turn, to bring every spelling of a move to the form 11-15 or 9x18x27.
_SQUARE = r"(?:[a-h][1-8]|[0-9]{1,2})(?![0-9])"
_SPELLINGS = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        (r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,80})\}", r"\1"),
        (r"\\[!,;]|\\(?=[\"*_-])|[\u200b-\u200f\u2060\ufeff]", ""),
        (r"\\n|\r\n?", "\n"),
        (rf"\\times|[{CROSSES}]", "x"),
        (rf"\\to\b|\\rightarrow|[\u2192\u21d2\u27f6]|[{DASHES}=]{{1,2}}>|[{DASHES}]", "-"),
        (r"[^\S\n]+", " "),
        (r"\u2019", "'"),
        (rf'"from" ?:\W{{0,9}}({_SQUARE})\W{{1,20}}to" ?:\W{{0,9}}({_SQUARE})', r'"move": \1-\2'),
        (rf"(?<=[0-9])\*{{0,2}} to (?:square )?\*{{0,2}}(?={_SQUARE})", "-"),
        (r"\b([a-h][1-8])(?=[a-h][1-8]\b)", r"\1-"),
    )
]
# Squares with no sign between them are a move only if they are the whole of an answer.
_BARE_SQUARES = re.compile(
    rf"(\A|[{{>\[\"']\s?|(?:move|answer): )({_SQUARE}(?:(?:, ?| ){_SQUARE}){{1,20}})"
    r"(?=\.?\Z|\s?[}<\]\"'])"
)
_MOVE = re.compile(
    rf"(?<![^\W_])(?<!\b1/){_SQUARE}(?:(?: ?(?:--?|x) ?|:){_SQUARE}){{1,30}}+(?![^\W_]|/2)"
)
_THOUGHTS = re.compile(r"<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL)

# What stands before a move ends in `\Z`. The rest is matched at the text after it.
_ORNAMENT = r"[^\w,;.?]*+(?:[0-9]{1,3}\.{1,3}[ ]?)?[\W_]{0,9}?\Z"
_ANSWER = re.compile(
    rf"""(?: \\boxed | <(?:final_)?(?:answer|move|action)>
        | \bfinal\ (?:answer|move|choice)(?:\ is)?
        | (?:\A|[\n.!{{,]) \W* (?:(?:my|the|best|chosen|final)[ _]?){{0,2}}
          (?:move|answer|choice|action|best) [*_"'\ ]* (?:[:=\n]|is)
    ) {_ORNAMENT}""",
    re.VERBOSE,
)
_DECISION = re.compile(
    rf"""(?: \b(?:i|we|let's) (?:'ll|'m|'d|\ (?:will|shall|must|should|am|have|going|to|now)\b)*
            \ (?:plays?|playing|choose|pick|select|moves?|make|captures?|jumps?|go\ with|go\ for)
            (?:\ (?:the|my|move|capture|piece|man|king|on|with|from|square)\b)*
        | \b(?:my|best|strongest)\ (?:move|answer|choice|option)\ (?:here\ )?(?:is|will\ be)
        | \bbest\ is
    ) {_ORNAMENT}""",
    re.VERBOSE,
)
_SUPPOSITION = re.compile(r"\b(?:if|suppose|say|after|then|next|later|when|unless)\b[^.!?;\n]*\Z")
_CONCLUSION = re.compile(r"(?:\b(?:so|therefore|thus|hence)\b|\n\n)[\W_]*(?:[0-9]+\.+ ?)?\Z")
_LINE_START = re.compile(r"(?:\A|\n)[ *_`\"'#>$]*(?:[0-9]{1,3}\.{1,3} ?)?[*_`\"']*\Z")
_LINE_END = re.compile(r"[ *_`\"'$.!]*(?:\n|\Z)")
_EXPLANATION = re.compile(r"[*_`\"'$]*(?:[.!,:;]| [-(]| because| since)")
_NO_BEFORE = re.compile(
    r"(?:\bnot|n't|\bcannot|\bnever|\bavoid\w*|\binstead of|\bthan|\breject\w*)"
    r"(?: (?:play|playing|move|choose))?[ *_`\"']*\Z|\b(?:squares|rows) \Z"
)
_NO_AFTER = re.compile(
    r"[*_`\"']*(?:\?| (?:loses|fails|board|moves\b(?! [atm])|pieces)"
    r"| (?:is|would be)(?:n't| not| (?:an? |too )?(?:illegal|bad|weak|worse|poor|blunder|mistake)))"
)
_ALTERNATIVE = re.compile(
    r"[^\w\n]*|\W*(?:or|and)(?: (?:maybe|perhaps|possibly|else))?\W*(?:boxed\W*)?"
)
_NEXT_HOP = re.compile(r"[ ,;*]*(?:and )?(?:then |followed by )?[ *]*")
_SECOND_THOUGHTS = re.compile(
    r"\b(?:wait|actually|correction|sorry|on second thought|final (?:answer|move|choice))\b"
)


class _Rank(IntEnum):
    MENTION = 0
    PROMINENT = 1  # it opens the reply, stands alone on its line, or comes last and in bold
    DECISION = 2  # "I play 11-15", or the reply's conclusion
    ANSWER = 3  # in a box, a tag or JSON, or after a label


class _Mention(NamedTuple):
    move: str
    rank: _Rank
    start: int


def read_reply(reply: str, board: Board) -> Move:
    """The legal move that a reply settles on. An error's message is fit to send back.

    Raises:
        InvalidMoveError: It names no move.
        AmbiguousMoveError: It names several and settles on none, or leaves a capture unclear.
        IllegalMoveError: Its move is illegal.
    """
    if not isinstance(reply, str) or not isinstance(board, Board):
        raise TypeError(f"read_reply takes text and a Board, not {brief(reply)} and {brief(board)}")
    if len(reply) > MAX_REPLY_LENGTH:
        raise InvalidMoveError(f"it is longer than {MAX_REPLY_LENGTH:,} characters")
    text = _plain(reply, board)
    choices: dict[Move | str, str] = {}  # a capture may be written in more than one way
    for move in dict.fromkeys(each.move for each in _finalists(_mentions(text), text)):
        try:
            choices.setdefault(board.parse_move(move), move)
        except MoveError:
            choices[move] = move
        if len(choices) > 1:
            first, second = choices.values()
            raise AmbiguousMoveError(f"it names both {first} and {second}; give one final move")
    if not choices:
        raise InvalidMoveError("no move was found in it")
    return board.parse_move(*choices.values())


def _plain(reply: str, board: Board) -> str:
    """The reply in lower case without its private reasoning, and with moves in standard form."""
    text = unicodedata.normalize("NFKC", reply).lower()
    text = _THOUGHTS.sub("\n", text).rpartition("</think>")[2]  # a template may have opened it
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    mover = board.turn.name.lower()
    text = re.sub(rf"\b{mover}(?= (?:plays|moves|should))", "i", text.replace(f"{mover}'s", "my"))
    return _BARE_SQUARES.sub(lambda bare: bare[1] + re.sub("[, ]+", "-", bare[2]), text.strip())


def _mentions(text: str) -> list[_Mention]:
    """The moves in the text, but for those that it turns down."""
    mentions: list[_Mention] = []
    last_end = 0  # of the last one that was kept
    found = list(_MOVE.finditer(text))
    for match in found:
        move, (start, end) = match[0].replace(" ", ""), match.span()
        before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
        rank = _rank(before, after, first=start < 12, last=match is found[-1])
        if rank < _Rank.ANSWER and (_NO_BEFORE.search(before) or _NO_AFTER.match(after)):
            continue
        if mentions and start - last_end < _CONTEXT:
            last, gap = mentions[-1], text[last_end:start]
            origin = re.split("[-x:]", move)[0]
            if _NEXT_HOP.fullmatch(gap) and re.split("[-x:]", last.move[-3:])[-1] == origin:
                move, rank, start = last.move + move[len(origin) :], last.rank, last.start
                mentions.pop()
            elif _ALTERNATIVE.fullmatch(gap):
                rank = max(rank, last.rank)
                mentions[-1] = last._replace(rank=rank)
        mentions.append(_Mention(move, rank, start))
        last_end = end
    return mentions


def _rank(before: str, after: str, *, first: bool, last: bool) -> _Rank:
    if _ANSWER.search(before):
        return _Rank.ANSWER
    decision = _DECISION.search(before)
    if decision and not _SUPPOSITION.search(before[: decision.start()]):
        return _Rank.DECISION
    if last and not after.strip(" \n*_`\"'$.!") and _CONCLUSION.search(before):
        return _Rank.DECISION
    explained = first and _EXPLANATION.match(after)
    alone = _LINE_START.search(before) and (explained or _LINE_END.match(after))
    bold = last and before.endswith("**") and not _SUPPOSITION.search(before)
    return _Rank.PROMINENT if alone or bold else _Rank.MENTION


def _finalists(mentions: list[_Mention], text: str) -> list[_Mention]:
    """The mentions of the best rank, and any later ones that cast doubt on them."""
    if not mentions:
        return []
    turns = [cue.start() for cue in _SECOND_THOUGHTS.finditer(text, 0, mentions[-1].start)]
    revised = [each for each in mentions if turns and each.start > turns[-1]]
    if any(each.rank for each in revised):
        mentions, revised = revised, []
    best = max(mentions, key=lambda each: each.rank)
    return revised + [
        each
        for each in mentions
        if each.rank == best.rank
        or (each.rank and each.start > best.start and best.rank < _Rank.ANSWER)
    ]


def kind_of(refusal: MoveError) -> str:
    """How a refused reply is counted. One that settles on no single move is unreadable."""
    return "illegal" if isinstance(refusal, IllegalMoveError) else "unreadable"

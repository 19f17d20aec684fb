"""Tokens to games: where one ends and the next begins, with or without tags and terminators."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from checkers_env.checks import brief
from checkers_env.pdn import limits
from checkers_env.pdn.errors import PdnError
from checkers_env.pdn.tokens import Kind, Scanner, Token


@dataclass
class Passage:
    """A game's tokens, or those of some text between games.

    One that passes a limit is given out at once, with its `excess`, and keeps no more tokens.
    """

    tags: list[Token] = field(default_factory=list)
    body: list[Token] = field(default_factory=list)
    ending: Token | None = None
    excess: PdnError | None = None
    is_game: bool = True

    names: set[str] = field(default_factory=set)
    start: int | None = None
    moves: int = 0
    has_main_line: bool = False
    faults: list[Token] = field(default_factory=list)
    depth: int = 0
    number: int = 0
    after_tags: bool = False


def passages(scanner: Scanner) -> Iterator[Passage]:
    passage, tags_seen = Passage(), False
    for token in scanner:
        if _begins_another(passage, token):
            done, passage = passage, Passage()
            tags_seen = tags_seen or bool(done.tags or token.name)
            if not done.excess:
                done.is_game = _is_game(done, tags_seen)
                if not done.is_game:  # comments above a game's tags are that game's
                    passage.body = [note for note in done.body if note.kind is Kind.COMMENT]
                    done.body = [other for other in done.body if other.kind is not Kind.COMMENT]
                yield done
        within_limits = not passage.excess
        _add(passage, token)
        if passage.excess and within_limits:
            yield passage
        scanner.playing = bool(passage.moves) and not passage.ending
        scanner.number = 0 if passage.ending else passage.number
    if not passage.excess:
        passage.is_game = _is_game(passage, tags_seen)
        yield passage


def _begins_another(passage: Passage, token: Token) -> bool:
    if token.kind is Kind.FILLER:
        return False
    if passage.ending:  # a comment just after the result is still about that game
        return token.kind is not Kind.COMMENT or token.breaks > 1
    if token.kind is Kind.NUMBER:
        restarts = (
            int(token.value) == 1 and token.text.count(".") < 2 and "\u2026" not in token.text
        )
        apart = passage.number > 1 or (token.breaks > 1 and passage.moves > 1)
        return restarts and apart and bool(passage.moves) and not passage.depth
    if not token.name or token.kind is Kind.SETUP:
        return False
    if token.name.lower() == "result" and "result" not in passage.names and token.breaks < 2:
        return not (passage.tags or passage.moves)  # some put it under the moves
    if passage.moves or passage.excess or not passage.tags:
        return bool(passage.moves) or not (passage.excess and passage.tags and token.breaks < 2)
    # Problems have tags and no moves, so a repeated tag that stands apart begins the next one.
    spacing = passage.tags[-1].breaks if len(passage.tags) > 1 else 1
    apart = token.breaks > max(1, spacing) or passage.after_tags or token.kind is Kind.POSITION
    return apart and token.name.lower() in passage.names


def _add(passage: Passage, token: Token) -> None:
    kind = token.kind
    is_fault = kind is Kind.FAULT or (kind is Kind.CLOSE and not passage.depth)
    if passage.start is None:
        passage.start = token.end - len(token.text)
    if kind is Kind.MOVE:
        passage.moves += 1
        passage.has_main_line |= not passage.depth
    elif kind is Kind.OPEN or kind is Kind.CLOSE:
        passage.depth = max(0, passage.depth + (1 if kind is Kind.OPEN else -1))
    elif kind is Kind.NUMBER and not passage.depth:
        passage.number = int(token.value)
    elif kind is Kind.RESULT and not passage.depth:
        passage.ending = token
    if passage.excess:
        return
    if is_fault:
        passage.faults.append(token)
    if token.name and not (kind is Kind.SETUP and passage.moves):
        passage.tags.append(token)
        passage.names.add(token.name.lower())
        passage.after_tags = False
    elif kind is not Kind.FILLER and token is not passage.ending:
        passage.body.append(token)
        passage.after_tags = True

    if token.end - passage.start > limits.MAX_GAME_LENGTH:
        cause = f"the game is longer than {limits.MAX_GAME_LENGTH:,} characters"
        passage.excess = PdnError(token.value if kind is Kind.FAULT else cause, token.line)
    elif passage.moves > limits.MAX_PLIES:
        passage.excess = PdnError(f"the game has more than {limits.MAX_PLIES:,} plies", token.line)
    elif passage.depth > limits.MAX_NESTING:
        cause = f"variations nest more than {limits.MAX_NESTING} deep"
        passage.excess = PdnError(cause, token.line)
    elif len(passage.faults) > limits.MAX_FAULTS:
        first = passage.faults[0]
        cause = f"{brief(first.text)} is the first of over {limits.MAX_FAULTS:,} faults"
        passage.excess = PdnError(cause, first.line)


def _is_game(passage: Passage, tags_seen: bool) -> bool:
    """Text without tags is a game if it has moves, unless it is a title that quotes some."""
    if passage.tags:
        return True
    kinds = [token.kind for token in passage.body]
    if not passage.has_main_line:
        unclosed = any(fault.text[0] == "{" for fault in passage.faults)
        return unclosed or (Kind.FAULT in kinds and Kind.NUMBER in kinds)
    before = kinds[: kinds.index(Kind.MOVE)]
    if not tags_seen or passage.ending or before[-1:] == [Kind.NUMBER]:
        return True
    return Kind.PROSE not in (kinds if passage.moves <= 3 else before)

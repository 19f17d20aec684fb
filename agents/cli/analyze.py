"""`checkers analyze`."""

import itertools
import json
import os
import re
import sys
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from tyro.conf import Positional, arg

from agents.cli.measuring import Options

if TYPE_CHECKING:
    from agents.analysis.annotation import Annotation
    from agents.analysis.position import BestLines
    from agents.search.engine.player import Engine
    from checkers_env.pdn import Game

_POSITION_SECONDS = 2.0


@dataclass
class Command:
    """Print the best lines in a position, or mark the mistakes in a file of games.

    The games are written again as PDN, with marks, comments and better lines.
    Their own file is not changed.
    """

    source: Annotated[Positional[str], arg(metavar="FEN|FILE")]
    """A position such as B:W14,23:B1,9, or a PDN file."""
    agent: str = "pretrained"
    """Whose engine judges: pretrained, or the path of a run or checkpoint."""
    seconds: Annotated[float | None, arg(metavar="SECONDS")] = None
    """For each search. With no other limit: 2 for a position, and 0.1 in games."""
    nodes: Annotated[int | None, arg(metavar="N")] = None
    """Limit each search to this many nodes, which gives the same result on every run."""
    depth: Annotated[int | None, arg(metavar="N")] = None
    """Limit each search to this depth."""
    tablebase: Annotated[int, arg(metavar="PIECES")] = 4
    """Use endgame tables of this many pieces, up to 5, or 0 for none."""
    lines: Annotated[int | None, arg(metavar="N")] = None
    """How many lines to give for a position: 3 by default."""
    game: Annotated[int | None, arg(metavar="N")] = None
    """Analyse only this game of the file, counted from 1."""
    encoding: Annotated[str | None, arg(metavar="NAME")] = None
    """The file's encoding, such as cp1251, if its names come out garbled."""
    out: Annotated[Path | None, arg(metavar="FILE")] = None
    """A new file for the PDN. For games.pdn the default is games-annotated.pdn, here."""
    html: Annotated[Path | None, arg(metavar="FILE")] = None
    """A new file for one web page with the board, the graph and the moves."""
    json: bool = False
    """Print JSON instead of tables."""

    def run(self) -> None:
        from agents.analysis.page import save_page
        from agents.evaluation.saving import GamesFile

        is_fen = _is_fen(self.source)
        if self.game is not None if is_fen else self.lines is not None:
            raise ValueError("--lines is for a position, and --game for a file of games")
        out = self.out or (None if is_fen else _free_name(Path(self.source).stem + "-annotated"))
        self._prepare_html(out)
        results: list[Annotation | BestLines] = []
        try:
            with Options(json=self.json).measuring(), GamesFile(out) as file:
                for result in self._position() if is_fen else self._games():
                    file.add([result.game])
                    results.append(result)
        finally:  # after Ctrl-C too, for the games that were finished
            if results and self.html:
                save_page([result.sheet() for result in results], self.html)
            if results:
                self._show(results, is_fen, out)

    def _position(self) -> Iterator["BestLines"]:
        from agents.analysis.position import BestLines
        from checkers_env import Board
        from checkers_env.rendering.diagram import status
        from checkers_env.support.checks import whole_number

        board = Board(self.source)
        lines = whole_number("--lines", 3 if self.lines is None else self.lines, 1)
        if board.outcome():
            raise ValueError(f"the game is already over in {board.fen()}: {status(board)}")
        yield BestLines(board, self._engine(_POSITION_SECONDS).analyze(board, lines=lines))

    def _engine(self, default_seconds: float) -> "Engine":
        from agents.analysis.annotation import rulebook_of

        limits = {"seconds": self.seconds, "nodes": self.nodes, "depth": self.depth}
        return rulebook_of(self.agent, default_seconds, tablebase=self.tablebase, **limits)

    def _games(self) -> Iterator["Annotation"]:
        from agents.analysis.annotation import SECONDS, annotate_with
        from agents.progress import progress_bar

        games = self._read()
        engine = self._engine(SECONDS)
        title = f"analysing {len(games):,} game{'s' * (len(games) > 1)}"
        with progress_bar(title, sum(len(game.moves) for game in games), True) as advance:
            for number, game in enumerate(games, 1):
                yield annotate_with(engine, game, advance)
                if not sys.stderr.isatty():  # a log gets no bar
                    print(f"analysed game {number:,} of {len(games):,}", file=sys.stderr)

    def _read(self) -> list["Game"]:
        from agents.analysis.annotation import require_american
        from checkers_env import pdn

        found = pdn.read(self.source, errors="skip", variant="any", encoding=self.encoding)
        games = list(found) if self.game is None else [_one_game(found, self.game)]
        if not games:
            raise ValueError(f"there is no game to analyse in {self.source}")
        american = [game for game in games if game.variant.name == "american"]
        if not american:
            require_american(games[0].start())
        if others := len(games) - len(american):
            warnings.warn(f"games of other variants are left out: {others:,}", stacklevel=1)
        return american

    def _prepare_html(self, out: Path | None) -> None:
        """So that a bad path costs no analysis."""
        from agents.evaluation.saving import output_path

        if self.html is None:
            return
        path = output_path(self.html)
        if os.path.lexists(path):
            raise FileExistsError(f"{path} exists: name a new file for the page")
        if out and os.path.realpath(os.path.expanduser(out)) == os.path.realpath(path):
            raise ValueError("--out and --html must be different files")
        path.touch()
        path.unlink()

    def _show(
        self, results: "list[Annotation | BestLines]", is_fen: bool, out: Path | None
    ) -> None:
        from checkers_env.rendering import plain

        if self.json:
            found = [result.as_dict() for result in results]
            print(json.dumps(found[0] if is_fen else found, indent=2, allow_nan=False))
            return
        if is_fen:
            print(results[0].game.start())
        for result in results:
            print()
            Options().show(result)
        saved = {"The annotated PDN": out, "The page": self.html}
        if lines := [f"{what} is in {plain(str(path))}" for what, path in saved.items() if path]:
            print("", *lines, sep="\n")


def _is_fen(source: str) -> bool:
    """A file that exists comes first. Anything else with a colon is a FEN, unless it is a path."""
    like_a_path = re.search(r"[/\\]|\.(pdn|txt)$", source, re.IGNORECASE)
    return ":" in source and not like_a_path and not os.path.exists(source)


def _one_game(games: Iterator["Game"], wanted: int) -> "Game":
    """Games that cannot be read keep their numbers, as they do in the reader's messages."""
    from checkers_env.support.checks import whole_number

    whole_number("--game", wanted, 1)
    found: list[Game | str] = []  # each game, or the reason that it was skipped
    while len(found) < wanted:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            game = next(games, None)
        doubts = [str(each.message) for each in caught]
        found += [each.removeprefix("skipped ") for each in doubts if each.startswith("skipped ")]
        if game is None:
            break
        found.append(game)
    if len(found) < wanted:
        raise ValueError(f"there is no game {wanted:,}: the file has {len(found):,}")
    if isinstance(chosen := found[wanted - 1], str):
        raise ValueError(chosen)
    for doubt in doubts:
        if not doubt.startswith("skipped "):
            warnings.warn(doubt, stacklevel=1)
    return chosen


def _free_name(stem: str) -> Path:
    names = (f"{stem}-{n}.pdn" if n > 1 else f"{stem}.pdn" for n in itertools.count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))

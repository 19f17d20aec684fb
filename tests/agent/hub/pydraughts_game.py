"""`pydraughts_game.py FOLDER VARIANT COMMAND...`: play as the lidraughts bot does, with pondering.

FOLDER holds pydraughts. Its own rules judge every move. Prints a summary as JSON.
"""

import json
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from time import sleep

folder, variant, *command = sys.argv[1:]
sys.path.insert(0, folder)

from draughts import Board  # noqa: E402
from draughts.engine import HubEngine, Limit  # noqa: E402

LIMITS = [Limit(time=3, inc=0.01), Limit(movetime=0.02), Limit(depth=3), Limit(nodes=2000)]


def ponder(board, result, hit):
    """Returns the opponent's move, and after a hit the answer to it."""
    expected = board.copy().push(result.ponder)
    pondering = pool.submit(engine.play, expected, LIMITS[0], True)
    while engine._last_sent != "go ponder":
        sleep(0.001)
    (engine.ponderhit if hit else engine.stop)()
    answer = pondering.result()
    summary["hits" if hit else "misses"] += 1
    return answer if hit else None


rng = random.Random(0)
summary = {"hits": 0, "misses": 0, "captures": 0, "scores": 0}
engine = HubEngine(command)
try:
    engine.configure({"variant": variant.replace("standard", "normal"), "book": False})
    engine.init()
    engine.ping()
    pool = ThreadPoolExecutor(1)
    board = Board(variant)
    # It plays the first side from the start, and then the second from a position that is set up.
    for _ in range(2):
        result = None
        for turn in range(8):
            result = result or engine.play(board, LIMITS[turn % 4], False)
            summary["scores"] += "score" in result.info
            summary["captures"] += result.move.has_captures
            if board.push(result.move).is_over():
                break
            hit = result.ponder and turn % 2
            reply = result.ponder if hit else rng.choice(board.legal_moves())
            result = result.ponder and ponder(board, result, hit)
            board.push(reply)
        board = Board(variant)
        for _ in range(11):
            board.push(rng.choice(board.legal_moves()))
        board = Board(variant, board.fen)
    engine.quit()
    summary |= {"status": engine.p.wait(30), "name": engine.id["name"]}
finally:
    if engine.p.poll() is None:
        engine.kill_process()
print(json.dumps(summary))

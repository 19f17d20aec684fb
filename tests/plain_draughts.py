"""A slow second opinion on all five games, by rows and columns. It shares nothing with the package.

Pieces are `{(row, column): (colour, is_king)}`, with 0 for Black. A move is `(path, captures,
ends_as_king)`. Every capture path is listed in full, and the illegal ones are struck out later.
"""

from collections import Counter
from itertools import pairwise

import numpy as np

DIRECTIONS = [(1, -1), (1, 1), (-1, -1), (-1, 1)]
SIZES = {"american": 8, "american-6x6": 6, "russian": 8, "brazilian": 8, "international": 10}
QUIET_PLIES = {"russian": 30, "brazilian": 30, "international": 50}


class Game:
    def __init__(self, name, turn, pieces_by_square, forced_capture=True):
        self.name, self.size, self.turn = name, SIZES[name], turn
        self.flying, self.forced_capture = not name.startswith("american"), forced_capture
        lines = range(self.size)
        self.dark = [(row, column) for row in lines for column in lines if (row + column) % 2]
        self.pieces = {self.dark[n - 1]: tuple(piece) for n, piece in pieces_by_square.items()}
        self.quiet = self.ending_plies = 0
        self.sixteen_left = None  # the plies left of a count of 16 moves that a capture has passed
        self.seen = Counter([self.position()])

    def numbers(self, places):
        return tuple(self.dark.index(place) + 1 for place in places)

    def position(self):
        return self.turn, frozenset(self.pieces.items())

    def on_far_row(self, place):
        return place[0] == (0 if self.turn else self.size - 1)

    def ray(self, place, direction):
        places = [(place[0] + n * direction[0], place[1] + n * direction[1]) for n in range(1, 10)]
        return [each for each in places if min(each) >= 0 and max(each) < self.size]

    def is_forward(self, direction):
        return direction[0] == (-1 if self.turn else 1)

    def free_run(self, places, start, king):
        """The first of `places`, or for a flying king the first few, as long as they are empty."""
        run = []
        for place in places if king and self.flying else places[:1]:
            if place in self.pieces and place != start:
                break
            run.append(place)
        return run

    def captures(self, path, taken, king):
        found = []
        for direction in DIRECTIONS:
            if not (king or self.flying or self.is_forward(direction)):
                continue
            ray = self.ray(path[-1], direction)
            if king and self.flying:
                ray = ray[len(self.free_run(ray, path[0], king)) :]
            if not ray or ray[0] in taken or self.pieces.get(ray[0], [self.turn])[0] == self.turn:
                continue
            going_on, stopping = [], []
            for landing in self.free_run(ray[1:], path[0], king):
                crowned = king or self.on_far_row(landing)
                so_far = (*path, landing), (*taken, ray[0])
                going_on += self.captures(*so_far, crowned if self.name == "russian" else king)
                stopping.append((*so_far, crowned))
            found += going_on or stopping
        return found

    def moves(self):
        captures, steps = [], []
        for place, (color, king) in self.pieces.items():
            if color == self.turn:
                captures += self.captures((place,), (), king)
                for direction in DIRECTIONS:
                    if king or self.is_forward(direction):
                        run = self.free_run(self.ray(place, direction), None, king)
                        steps += [((place, to), (), king or self.on_far_row(to)) for to in run]
        if captures and self.name in ("brazilian", "international"):
            most = max(len(move[1]) for move in captures)
            captures = [move for move in captures if len(move[1]) == most]
        return captures if captures and self.forced_capture else captures + steps

    def seen_by_mover(self, place):
        return (self.size - 1 - place[0], self.size - 1 - place[1]) if self.turn else place

    def actions(self, move):
        path = [self.seen_by_mover(place) for place in move[0]]
        actions = []
        for start, end in pairwise(path):
            far = abs(end[0] - start[0])
            direction = DIRECTIONS.index(((end[0] - start[0]) // far, (end[1] - start[1]) // far))
            reach = far - 1 if move[1] else far
            actions.append(len(self.dark) * (4 * (reach - 1) + direction) + self.dark.index(start))
        return actions

    def ending(self):
        """The limit in moves on the ending that stands, and what must not change for it to last."""
        sides = [[king for color, king in self.pieces.values() if color == side] for side in (0, 1)]
        weak, strong = sorted(sides, key=len)
        material = len(self.pieces), sum(weak + strong)
        if not (self.flying and any(weak) and any(strong)):
            return None
        if len(weak) == 1 and len(strong) <= 2:
            return 5, None
        if self.name == "international":
            return (16, None) if (len(weak), len(strong)) == (1, 3) else None
        if len(weak) == 1 and all(strong):
            return 15, material
        return {4: (30, material), 5: (30, material), 6: (60, material), 7: (60, material)}.get(
            len(self.pieces)
        )

    def play(self, move):
        (path, taken, ends_as_king), before = move, self.ending()
        _, was_king = self.pieces.pop(path[0])
        for place in taken:
            del self.pieces[place]
        self.pieces[path[-1]] = self.turn, ends_as_king
        self.quiet = self.quiet + 1 if was_king and not taken else 0
        if before == (16, None):
            self.sixteen_left = 32 - self.ending_plies
        if self.sixteen_left is not None:
            self.sixteen_left = self.sixteen_left - 1 if self.ending() else None
        self.ending_plies = self.ending_plies + 1 if before and before == self.ending() else 0
        self.turn = 1 - self.turn
        self.seen[self.position()] += 1

    def nearness_to_a_draw(self):
        shares = [self.quiet / QUIET_PLIES.get(self.name, 80)]
        if self.ending():
            limit = 2 * self.ending()[0]
            left = limit - self.ending_plies
            if self.sixteen_left is not None:
                left = min(left, self.sixteen_left)
            shares.append((limit - left) / limit)
        return max(shares)

    def end(self):
        if not self.moves():
            return "NO_MOVES"
        if self.seen[self.position()] >= 3:
            return "REPETITION"
        return "QUIET_MOVES" if self.nearness_to_a_draw() >= 1 else None

    def observation(self, move, hops):
        """What the mover sees after the first `hops` hops of `move`."""
        planes = np.zeros((8, self.size, self.size), np.float32)
        path, taken, pieces = move[0][: hops + 1], move[1][:hops], dict(self.pieces)
        if hops:
            touched = self.name == "russian" and any(map(self.on_far_row, path))
            pieces[path[-1]] = self.turn, pieces.pop(path[0])[1] or touched
            planes[4][self.seen_by_mover(path[-1])] = 1
        else:
            planes[5], planes[6] = self.nearness_to_a_draw(), (self.seen[self.position()] - 1) / 2
        for place, (color, king) in pieces.items():
            plane = 7 if place in taken else 2 * (color != self.turn) + king
            planes[plane][self.seen_by_mover(place)] = 1
        return planes if self.flying else planes[:7]

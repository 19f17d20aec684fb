"""Gumbel search as its paper gives it, on Boards, one game and one leaf at a time."""

import math

import numpy as np
import torch


def softmax(scores):
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def legal(board):
    return np.flatnonzero(board.action_mask())


class Node:
    def __init__(self, board, network, settings):
        self.board, self.network, self.settings = board, network, settings
        self.actions, self.children = legal(board), {}
        with torch.no_grad():
            logits, value = network(torch.from_numpy(board.observation())[None])
        self.logits, self.value = logits[0].double().numpy()[self.actions], value.item()
        self.returns = [[] for _ in self.actions]

    def visits(self):
        return np.array([len(each) for each in self.returns])

    def completed_q(self, with_illegal=False):
        visits, prior, mixed = self.visits(), softmax(self.logits), self.value
        q = np.array([np.mean(each) if each else 0 for each in self.returns])
        if visits.any():
            seen = np.average(q[visits > 0], weights=prior[visits > 0])
            mixed = (self.value + visits.sum() * seen) / (1 + visits.sum())
        return np.append(np.where(visits > 0, q, mixed), [mixed] * with_illegal)

    def scores(self):
        q = self.completed_q()
        if self.settings.rescale:
            every = self.completed_q(with_illegal=True)  # as mctx has it
            q = (q - every.min()) / max(every.max() - every.min(), 1e-8)
        return self.logits + (50 + self.visits().max()) * self.settings.value_scale * q

    def visit(self, place=None):
        """One simulation from here. Returns what it found, for the player to move."""
        if place is None:
            place = np.argmax(softmax(self.scores()) - self.visits() / (1 + self.visits().sum()))
        board, hops = self.board.copy(), 1
        board.step(self.actions[place])
        while not board.outcome() and len(legal(board)) == 1:
            board.step(legal(board)[0])
            hops += 1
        gamma, mover = self.settings.gamma, self.board.turn
        if outcome := board.outcome():
            found = {None: 0, mover: 1, mover.other: -1}[outcome.winner] * gamma ** (hops - 1)
        else:
            if place in self.children:
                value = self.children[place].visit()
            else:
                self.children[place] = Node(board, self.network, self.settings)
                value = self.children[place].value
            found = gamma**hops * (value if board.turn == mover else -value)
        self.returns[place].append(found)
        return found


def search(board, network, settings, noise):
    """The root after sequential halving, and the action to play."""
    root, budget = Node(board, network, settings), settings.simulations
    left = list(np.argsort(-(noise + root.logits))[: settings.considered])
    if len(left) == 1:
        root.visit(0)
        return root, root.actions[0]

    def best(places):
        return max(places, key=lambda place: (noise + root.scores())[place])

    phases, kept = math.ceil(math.log2(len(left))), len(left)
    while budget:
        for _ in range(max(1, settings.simulations // (phases * kept))):
            # Each round takes the best of the last round's actions, best first.
            visited = []
            while budget and len(visited) < kept:
                visited.append(best([place for place in left if place not in visited]))
                root.visit(visited[-1])
                budget -= 1
            left = visited or left
        kept = max(2, kept // 2)
    return root, root.actions[best(left)]

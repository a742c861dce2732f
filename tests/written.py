"""Games written down as people's files have them, from random play."""

import numpy as np
import pyspiel


def othello_moves(seed):
    """Without passes; and Black's return."""
    state, rng, moves = pyspiel.load_game("othello").new_initial_state(), np.random.default_rng(seed), []
    while not state.is_terminal():
        action = int(rng.choice(state.legal_actions()))
        moves += [f"{'ABCDEFGH'[action % 8]}{action // 8 + 1}"] * (action < 64)
        state.apply_action(action)
    return moves, state.returns()[0]


def othello(seed, black="P", white="Q", moves=None, result=None, tags=""):
    played, outcome = othello_moves(seed)
    moves = played if moves is None else moves
    result = result or {1: "40-24", 0: "32-32", -1: "24-40"}[outcome]
    lines = [f"{n // 2 + 1}. {' '.join(moves[n : n + 2])}" for n in range(0, len(moves), 2)]
    head = f'[Event "Test"]\n[Black "{black}"]\n[White "{white}"]\n[Result "{result}"]\n{tags}'
    return head + "\n".join(lines) + "\n\n"


def chess(moves, tags=""):
    return f'[Event "Test"]\n[White "P"]\n[Black "Q"]\n[WhiteElo "2100"]\n[BlackElo "?"]\n{tags}\n{moves}\n\n'


def hanab_live(actions, **more):
    """Each hand is five cards of the deck in order: red 1 1 1 2 2, and then red 3 3 4 4 5."""
    deck = [{"suitIndex": suit, "rank": rank} for suit in range(5) for rank in (1, 1, 1, 2, 2, 3, 3, 4, 4, 5)]
    steps = [dict(zip(("type", "target", "value"), action, strict=False)) for action in actions]
    return {"players": ["P", "Q"], "deck": deck, "actions": steps, **more}

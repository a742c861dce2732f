"""Othello games in PGN: moves such as F5, with or without passes."""

import re

from sparring.datasets.importers.pgn import RESULTS, Game
from sparring.datasets.importers.replaying import Rerun
from sparring.datasets.importers.skipping import Unusable
from sparring.datasets.matches import Match

PASS, PASSES = 64, ("pa", "ps", "pass", "--")
OPENINGS, NO_CHESS_MOVES = ("d3", "c4", "f5", "e6"), ("f5", "e6")
FEW_MOVES = 8
FORFEITS = {"64-0": 1.0, "0-64": -1.0}
_SQUARES = re.compile(r"([a-h][1-8])+")
_GIVING_UP = re.compile(r"resign|forfeit|abandon|on time|time ?out", re.IGNORECASE)


def recognises(game: Game) -> bool:
    """By a result that counts discs, or by moves that are bare squares, as in chess only a pawn's are."""
    moves, result = [move.lower() for move in game.moves], game.tags.get("result", "")
    if re.fullmatch(r"\d+-\d+", result) and result not in RESULTS:
        return True
    if not moves or moves[0][:2] not in OPENINGS:
        return False
    are_squares = sum(bool(_SQUARES.fullmatch(move)) for move in moves) > 0.75 * len(moves)
    return moves[0][:2] in NO_CHESS_MOVES or (are_squares and len("".join(moves)) > 2 * FEW_MOVES)


def replay(game: Game) -> Match:
    if game.tags.get("variant", "othello").lower() not in ("othello", "reversi", "standard"):
        raise Unusable(f"the variant '{game.tags['variant']}' is not supported")
    for word in game.moves:
        if not (_SQUARES.fullmatch(word.lower()) or word.lower() in PASSES):
            raise Unusable(f"'{word:.20}' is not a move")
    squares = re.findall("..", "".join(move for move in game.moves if move.lower() not in PASSES))
    rerun = Rerun("othello")
    for number, square in enumerate(squares, 1):
        if rerun.state.legal_actions() == [PASS]:
            rerun.play(PASS, "a pass")
        row, column = int(square[1]) - 1, "abcdefgh".index(square[0].lower())
        rerun.play(8 * row + column, f"move {number}, {square},")
    players = [game.player("black"), game.player("white")]
    if rerun.state.is_terminal():
        return rerun.finish(players)
    outcome = _agreed(game)
    return rerun.finish(players, (outcome, -outcome))


def _agreed(game: Game) -> float:
    """Black's return in a game that stops early. A count of discs alone may be of a cut-off record."""
    result = game.tags.get("result", game.ending or "")
    if result in RESULTS | FORFEITS:
        return (RESULTS | FORFEITS)[result]
    discs = re.fullmatch(r"(\d\d?)-(\d\d?)", result)
    has_given_up = _GIVING_UP.search(game.tags.get("termination", "") + game.last_words)
    if discs and (game.ending == result or has_given_up):
        return float((int(discs[1]) > int(discs[2])) - (int(discs[1]) < int(discs[2])))
    raise Unusable("it is cut off: the board is unfinished, and nothing says that a player resigned")

"""Chess games in PGN, in standard algebraic notation."""

import re
from typing import Any

from sparring.datasets.importers.pgn import RESULTS, Game
from sparring.datasets.importers.replaying import Rerun
from sparring.datasets.importers.skipping import Unusable
from sparring.datasets.matches import Match

START = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq"
_MOVE = re.compile(r"([kqrbn]?)([a-h]?[1-8]?x?[a-h][1-8])(?:=?([qrbn]))?")


def replay(game: Game) -> Match:
    if game.tags.get("variant", "standard").lower() not in ("standard", "chess", "normal"):
        raise Unusable(f"the variant '{game.tags['variant']}' is not supported")
    if not game.tags.get("fen", START).startswith(START):
        raise Unusable("a variant that starts from a position of its own is not supported")
    rerun = Rerun("chess")
    has_case = any(move not in (move.lower(), move.upper()) for move in game.moves)
    for ply, move in enumerate(game.moves):
        if rerun.state.is_terminal() and not any(rerun.state.returns()):
            break  # OpenSpiel takes a draw that nobody claimed
        written = f"move {ply // 2 + 1}{'...' if ply % 2 else '.'} {move:.20}"
        rerun.play(_action(rerun.state, move, has_case, written), written)
    players = [game.player("black"), game.player("white")]  # OpenSpiel's seat 0 is Black
    if game.ending in RESULTS:
        return rerun.finish(players, (-RESULTS[game.ending], RESULTS[game.ending]))
    if not rerun.state.is_terminal():
        raise Unusable("it is cut off: its moves do not end in a result")
    return rerun.finish(players)


def _action(state: Any, move: str, has_case: bool, written: str) -> int:
    """-1 for an illegal one."""
    bare = move.rstrip("+#").lower()
    if state.is_terminal():
        return -1
    if bare.replace("0", "o") in ("o-o", "o-o-o"):
        return int(state.parse_move_to_action(bare.replace("0", "o").upper()))
    if not (parts := _MOVE.fullmatch(bare)):
        raise Unusable(f"{written} is not a move")
    piece, rest, promotion = parts[1], parts[2], f"={parts[3].upper()}" if parts[3] else ""
    if piece == "b" and rest[0] == "x":  # the b-pawn or a bishop, which only the case tells apart
        readings = [move[0] + rest] if has_case else ["b" + rest, "B" + rest]
        legal = {state.action_to_string(action).rstrip("+#"): action for action in state.legal_actions()}
        found = [legal[each + promotion] for each in readings if each + promotion in legal]
        if len(found) > 1:
            raise Unusable(f"{written} could be the pawn's or the bishop's. Write pieces in capitals")
        return int(found[0]) if found else -1
    return int(state.parse_move_to_action(piece.upper() + rest + promotion))

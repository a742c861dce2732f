"""Games of two sides, trained with no flags and judged by opponents that the agent never met.

    python benchmarks/self_play.py [--seeds 10 11 12] [ROW...]

c4 and arena need ../shared/games beside the clone. Connect Four's solver is PyPI's bitbully, which is under
the AGPL: install it by hand. Othello's opponent is the agent mzs of benchmarks/othello.py.
"""

import argparse
import json
import logging
import sys
import tempfile
from functools import cache, partial

import numpy as np
import pyspiel
from ledger import HERE, RUNS, Ledger

import sparring
from sparring.core.types import Turn
from sparring.envs.spiel import observe, positions

POSITIONS, SCORING_SEED = 1000, 1234
sys.path.append(str(HERE.parent.parent / "shared" / "games"))


def share(agent, other, env, games, opening=None):
    """Of the games, from both seats. A draw counts half."""
    with tempfile.TemporaryDirectory() as out:
        found = sparring.league(
            agent, other, env=env, games=games, opening=opening, seed=SCORING_SEED, out=out
        )
    return round(float(found.win_rate[0, 1]), 4)


def wins_against_scripted(run, games):
    """Two random moves open each game. A draw is no win."""
    import c4

    agent, rng, won = sparring.load(run), np.random.default_rng(SCORING_SEED), 0
    for number in range(games):
        game, ply = c4.env(), 0
        game.reset()
        agent.reset(number)
        own = game.possible_agents[number % 2]
        while not game.terminations[own]:
            seen = game.observe(mover := game.agent_selection)
            game.step(
                rng.integers(7)
                if ply < 2
                else agent.act(seen)
                if mover == own
                else c4.scripted(seen, rng=rng)
            )
            ply += 1
        won += game.rewards[own] == 1
    return won / games


@cache
def solved_positions():
    """Positions where some move throws away the game's value, with the moves that keep it.

    Each is up to 35 moves into a game of its own, in which every move is perfect or random, at even odds.
    """
    from bitbully import BitBully, Board

    def value(state, seat):
        if state.is_terminal():
            return state.player_return(seat)
        board = Board(state.history())
        movers = 1 if board.can_win_next() else np.sign(solver.negamax(board, -1, 1))
        return movers if state.current_player() == seat else -movers

    def keeping(state):
        best = value(state, seat := state.current_player())
        moves = rng.permutation(state.legal_actions()).tolist()
        return (move for move in moves if best == -1 or value(state.child(move), seat) == best)

    if (kept := RUNS / f"solved-{SCORING_SEED}.json").exists():
        return json.loads(kept.read_text())
    solver, rng, found = BitBully(), np.random.default_rng(SCORING_SEED), {}
    while len(found) < POSITIONS:
        state = pyspiel.load_game("connect_four").new_initial_state()
        for is_random in rng.random(rng.integers(36)) < 0.5:
            if not state.is_terminal():
                state.apply_action(
                    int(rng.choice(state.legal_actions()) if is_random else next(keeping(state)))
                )
        if not state.is_terminal() and len(moves := [*keeping(state)]) < len(state.legal_actions()):
            found[str(state)] = state.history(), moves
    RUNS.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps([*found.values()]))
    return [*found.values()]


def value_kept(name):
    agent, states = sparring.load(name), []
    for history, _ in solved_positions():
        states.append(pyspiel.load_game("connect_four").new_initial_state())
        for move in history:
            states[-1].apply_action(move)
    rows, seen = (
        np.arange(len(states)),
        observe(agent.spec, states, [state.current_player() for state in states]),
    )
    moves = agent.choose(Turn(rows, rows < 0, *seen, positions(states)), None, np.random.default_rng(0))[0]
    return float(
        np.mean([move in keeping for move, (_, keeping) in zip(moves, solved_positions(), strict=True)])
    )


def worst_case(bot, seat, state):
    """Against every possible opponent, and so against every perfect one."""
    if state.is_terminal():
        return state.returns()[seat]
    moves = [bot.step(state)] if state.current_player() == seat else state.legal_actions()
    return min(worst_case(bot, seat, state.child(move)) for move in moves)


def measures(env, run):
    match env.rpartition("/")[2]:
        case "c4:env":
            return {"wins": wins_against_scripted(run, 200)}
        case "arena:env":
            import arena

            runner = sparring.load(f"{run}@seat=runner_0")
            return {"length": float(arena.match(arena.hunter_bot, runner.act, 200).split()[-1])}
        case "kuhn_poker" | "leduc_poker" | "liars_dice" as name:
            from open_spiel.python.algorithms.exploitability import exploitability

            return {
                "exploitability": round(
                    exploitability(pyspiel.load_game(name), sparring.spiel_policy(run)), 4
                )
            }
        case "tic_tac_toe":
            opening = pyspiel.load_game("tic_tac_toe").new_initial_state()
            return {
                "worst_returns": [
                    worst_case(sparring.spiel_bot(f"{run}@search=0"), seat, opening) for seat in (0, 1)
                ]
            }
        case "connect_four":
            searching = f"{run}@search=200"
            kept = {"kept": value_kept(f"{run}@search=0"), "kept_searching": value_kept(searching)}
            return kept | {"against_mcts": share(searching, "bot:mcts-1000", env, 100)}
        case "othello":
            clone = f"{RUNS / 'othello' / 'othello-mzs'}@search=50"
            return {"against_clone": share(f"{run}@search=50", clone, env, 200)}


def row(env, seed, **flags):
    """On one thread. An interrupted run resumes."""
    name = env.rpartition("/")[2].partition(":")[0]
    folder = RUNS / "self-play" / "-".join(map(str, (name, *flags.values(), seed)))
    if folder.exists():
        run = sparring.resume(folder, env=env, progress=False)
    else:
        run = sparring.train(
            env=env, seed=seed, out=folder, overrides={"threads": 1}, progress=False, **flags
        )
    return measures(env, str(folder)) | {"steps": run.steps, "seconds": round(run.seconds)}


def against_ppo(env, seed):
    """Each trains for four minutes on one thread."""
    with tempfile.TemporaryDirectory() as out:
        given = {"env": env, "seed": seed, "minutes": 4, "overrides": {"threads": 1}, "progress": False}
        runs = [sparring.train(algo=algo, out=f"{out}/{algo}", **given) for algo in ("alphazero", "ppo")]
        wins = {
            "wins": share(f"{runs[0].path}@search=0", runs[1], env, 400, 6),
            "searching": share(*runs, env, 200, 6),
        }
        return wins | {"steps": [run.steps for run in runs]}


ROWS = {
    "c4": partial(row, "pettingzoo/c4:env"),
    "connect_four": partial(row, "openspiel/connect_four"),
    "connect_four_long": partial(row, "openspiel/connect_four", steps=720_000),
    "against_ppo": partial(against_ppo, "openspiel/connect_four"),
    "tic_tac_toe": partial(row, "openspiel/tic_tac_toe"),
    "othello": partial(row, "openspiel/othello", steps=1_000_000),
    "kuhn": partial(row, "openspiel/kuhn_poker"),
    "leduc": partial(row, "openspiel/leduc_poker"),
    "liars_dice": partial(row, "openspiel/liars_dice"),
    "kuhn_ppo": partial(row, "openspiel/kuhn_poker", algo="ppo"),
    "leduc_ppo": partial(row, "openspiel/leduc_poker", algo="ppo"),
    "arena": partial(row, "pettingzoo/arena:env"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("rows", nargs="*", default=ROWS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[10, 11, 12])
    given, ledger = parser.parse_args(), Ledger("self-play", timings=False)
    logging.disable(logging.WARNING)
    for name in given.rows:
        for seed in given.seeds:
            ledger.row(f"{name}, seed {seed}", partial(ROWS[name], seed))

"""The commands. Each imports what it needs only when it runs, so that `--help` answers at once."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import sparring
from sparring.cli import data as data_commands
from sparring.cli import net
from sparring.cli.options import (
    AgentName,
    Algo,
    DatasetOut,
    Env,
    Json,
    Other,
    Overrides,
    RecipeName,
    RunFolder,
    RunSeed,
    Seed,
    Steps,
    Torso,
)
from sparring.cli.output import result
from sparring.core.errors import InputError

app = Typer(
    help=sparring.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.add_typer(net.app, name="net")
app.add_typer(data_commands.app, name="data")


@app.command()
def demo(
    seed: RunSeed = None, out: RunFolder = None, overrides: Overrides = None, as_json: Json = False
) -> None:
    """Train Pong until it wins, and leave a learning curve and a video."""
    with result(as_json) as show:
        run = sparring.train("pong", seed=seed, out=out, overrides=_parse(overrides))
        video, curve = sparring.watch(run.agent, out=run.path / "pong.mp4"), run.path / "scores.png"
        data = {**run.report(), "plot": str(curve), "video": str(video)}
        show(data, f"{run}\nLearning curve: {curve}\nVideo: {video}")


@app.command()
def train(
    recipe: RecipeName = None,
    env: Env = None,
    algo: Algo = None,
    network: Annotated[
        str | None, Option(metavar="NET", help="A built-in name, a file, or module:Class.")
    ] = None,
    critic_network: Annotated[
        str | None, Option(metavar="NET", help="The critic's own, for ppo, ddpg, td3 and sac.")
    ] = None,
    data: Annotated[
        list[str] | None, Option(metavar="DATASET", help="Learn from this recorded play; repeat for more.")
    ] = None,
    init: Annotated[str | None, Option(metavar="AGENT", help="Start from this agent's weights.")] = None,
    steps: Steps = None,
    minutes: Annotated[float | None, Option(metavar="M", help="Stop after this long.")] = None,
    until: Annotated[
        float | None, Option(metavar="SCORE", help="Stop once an evaluation reaches this.")
    ] = None,
    seed: RunSeed = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="Where the network runs.")] = None,
    out: RunFolder = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Train an agent. Flags override the recipe."""
    with result(as_json) as show:
        run = sparring.train(
            recipe,
            env=env,
            algo=algo,
            network=network,
            critic_network=critic_network,
            data=data or None,
            init=init,
            steps=steps,
            minutes=minutes,
            until=until,
            seed=seed,
            device=device,
            out=out,
            overrides=_parse(overrides),
        )
        show(run.report(), str(run))


@app.command()
def resume(
    run: Annotated[Path, Argument(help="A run folder.")],
    steps: Steps = None,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Finish a run, or extend it to --steps in all."""
    with result(as_json) as show:
        finished = sparring.resume(run, steps=steps, torso=torso)
        show(finished.report(), str(finished))


@app.command("eval")
def evaluate(
    agent: AgentName,
    env: Env = None,
    episodes: Annotated[int, Option(metavar="N", help="How many episodes to play.")] = 20,
    seed: Seed = 0,
    other: Other = None,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Score an agent on fresh episodes."""
    with result(as_json) as show:
        score = sparring.evaluate(agent, env=env, episodes=episodes, seed=seed, torso=torso, with_=other)
        low, high = score.ci95
        text = f"Mean {score.mean:.4g} over {episodes} episodes (95% interval {low:.4g} to {high:.4g})."
        text += "".join(
            f" {name.replace('_', ' ').capitalize()}: {value:.4g}." for name, value in score.facts.items()
        )
        show({"mean": score.mean, "ci95": [low, high], "returns": score.returns, **score.facts}, text)


@app.command()
def watch(
    agent: AgentName,
    out: Annotated[Path, Option(metavar="FILE", help="An .mp4 or a .gif.")] = Path("episode.mp4"),
    env: Env = None,
    seed: Seed = 0,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Film an agent playing one episode. An OpenSpiel game is also printed, move by move."""
    with result(as_json) as show:
        pages: list[str] = []
        video = sparring.watch(agent, out=out, env=env, seed=seed, torso=torso, on_page=pages.append)
        show({"video": str(video)}, "\n\n".join([*pages, f"Video: {video}"]))


@app.command()
def play(
    agent: AgentName,
    seat: Annotated[int, Option(metavar="N", help="Yours, counted from 0.")] = 0,
    env: Env = None,
    seed: Annotated[int | None, Option(metavar="S", help="The same seed gives the same deal.")] = None,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Play a turn-based game with an agent, in the terminal."""
    from sparring.evaluation import duel

    with result(as_json) as show:
        score = duel.play(agent, seat=seat, env=env, seed=seed, torso=torso)
        show({"score": score}, f"Your score: {score:g}")


@app.command()
def record(
    agent: Annotated[str, Argument(metavar="AGENT|human", help="Who plays.")],
    out: DatasetOut,
    env: Env = None,
    episodes: Annotated[int, Option(metavar="N", help="How many games to play.")] = 20,
    seed: Seed = 0,
    other: Other = None,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Save an agent's play, or your own at the keyboard, as a data set."""
    from sparring.datasets import summary

    with result(as_json) as show:
        facts = summary.facts(
            sparring.record(agent, out=out, env=env, episodes=episodes, seed=seed, torso=torso, with_=other)
        )
        show(facts, summary.in_words(facts))


@app.command()
def ladder(
    out: DatasetOut,
    agents: Annotated[
        list[str] | None,
        Argument(metavar="[AGENT]...", help="Two or more; in Skirmish, by default its bots."),
    ] = None,
    env: Env = None,
    games: Annotated[int, Option(metavar="N", help="How many games to play, in all.")] = 1000,
    seed: Seed = 0,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Play random pairs of agents, and save their games as a data set with fitted ratings."""
    from sparring.datasets import summary

    with result(as_json) as show:
        facts = summary.facts(
            sparring.ladder(*agents or (), out=out, env=env, games=games, seed=seed, torso=torso)
        )
        show(facts, summary.in_words(facts))


@app.command()
def league(
    agents: Annotated[list[str], Argument(metavar="AGENT...", help="Two or more.")],
    env: Env = None,
    games: Annotated[int, Option(metavar="N", help="For each pair, half from each seat.")] = 100,
    anchor: Annotated[str | None, Option(metavar="AGENT", help="Rated 1000; by default the first.")] = None,
    opening: Annotated[int | None, Option(metavar="N", help="Random moves that begin each game.")] = None,
    seed: Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where results are kept; by default under runs/.")
    ] = None,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Play every pair of agents, and rate them. Adding an agent plays only its games."""
    with result(as_json) as show:
        rules: dict[str, Any] = {
            "env": env,
            "games": games,
            "anchor": anchor,
            "opening": opening,
            "seed": seed,
        }
        show(*sparring.league(*agents, **rules, out=out, torso=torso).report())


@app.command()
def unplugged(
    sources: Annotated[
        list[Path], Argument(metavar="FILE_OR_FOLDER...", help="Written games, or a data set.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the data, the agents and the league.")],
    steps: Annotated[
        float | None, Option(metavar="N", help="The clone's; the others get shares of it.")
    ] = None,
    games: Annotated[int, Option(metavar="N", help="For each pair of the league.")] = 400,
    search: Annotated[int, Option(metavar="N", help="Simulations a move, for the agent that searches.")] = 50,
    anchor: Annotated[
        str | None, Option(metavar="AGENT", help="One more for the league, rated 1000.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """From recorded games to six offline agents and their league. The same command resumes."""
    from sparring.experiments.unplugged import unplugged

    with result(as_json) as show:
        show(
            *unplugged(
                sources,
                out,
                steps=steps,
                games=games,
                search=search,
                anchor=anchor,
                overrides=_parse(overrides),
            ).report()
        )


@app.command()
def compete(
    entries: Annotated[
        list[Path], Argument(metavar="ENTRY...", help="Folders or zips, or a folder of them.")
    ],
    rules: Annotated[str, Option(metavar="FILE", help="Or a built-in name; see `sparring list rules`.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder for the results and logs.")] = None,
    data: Annotated[str | None, Option(metavar="DATASET", help="The demonstrations.")] = None,
    after: Annotated[Path | None, Option(metavar="DIR", help="The round whose top teams go on.")] = None,
    check: Annotated[bool, Option("--check", help="Try one entry on a tiny budget.")] = False,
    trusting: Annotated[bool, Option("--no-isolation", help="Run entries without a sandbox.")] = False,
    overrides: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Set any rule.")] = None,
    as_json: Json = False,
) -> None:
    """Retrain entries within a budget of frames, and rank them. The same command resumes."""
    with result(as_json) as show:
        board = sparring.compete(
            *entries,
            rules=rules,
            out=out,
            data=data,
            after=after,
            check=check,
            isolation=not trusting,
            overrides=_parse(overrides),
        )
        show(*board.report())
        if check and (tried := board.entries[0])["reason"]:
            log = f" Its log: {board.path / tried['folder'] / 'log.txt'}" if tried["folder"] else ""
            raise InputError(f"The entry failed. {tried['reason']}{log}")


@app.command()
def plot(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .png, .pdf or .svg.")] = Path("scores.png"),
    as_json: Json = False,
) -> None:
    """Draw learning curves. Seeds of one recipe become a mean and a band."""
    with result(as_json) as show:
        picture = sparring.plot(*runs, out=out)
        show({"plot": str(picture)}, f"Plot: {picture}")


@app.command()
def tune(
    trials: Annotated[int, Option(metavar="N", help="How many settings to have tried, in all.")],
    recipe: RecipeName = None,
    env: Env = None,
    algo: Algo = None,
    steps: Steps = None,
    seed: RunSeed = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The study's folder; by default under runs/.")
    ] = None,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Search the recipe's `tune` ranges for the best settings. The same command resumes."""
    with result(as_json) as show:
        found = sparring.tune(
            recipe,
            trials=trials,
            env=env,
            algo=algo,
            steps=steps,
            seed=seed,
            out=out,
            overrides=_parse(overrides),
        )
        text = (
            f"The best of {found.trials} trials ({found.pruned} stopped early) scored {found.score:.4g}, "
            f"with {found.settings}.\nCheck it on a fresh seed: sparring train {found.recipe} --seed 1000"
        )
        show(vars(found) | {"recipe": str(found.recipe)}, text)


@app.command()
def compare(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the runs, tables and curves.")],
    recipes: Annotated[
        list[str] | None, Argument(metavar="[RECIPE]...", help="Built-in names or files.")
    ] = None,
    envs: Annotated[list[str] | None, Option("--env", metavar="ID", help="A game; repeat for more.")] = None,
    algos: Annotated[list[str] | None, Option("--algo", metavar="NAME", help="Repeat for more.")] = None,
    seeds: Annotated[int, Option(metavar="N", help="Runs of each contender on each game.")] = 3,
    steps: Annotated[float | None, Option(metavar="N", help="By default, the longest recipe's.")] = None,
    episodes: Annotated[int, Option(metavar="N", help="Episodes that score each run.")] = 100,
    jobs: Annotated[int, Option(metavar="J", help="Runs at a time.")] = 1,
    overrides: Overrides = None,
    as_json: Json = False,
) -> None:
    """Train a grid of recipes, games and seeds, and tabulate their scores. The same command resumes."""
    with result(as_json) as show:
        found = sparring.compare(
            *recipes or (),
            out=out,
            envs=envs or (),
            algos=algos or (),
            seeds=seeds,
            steps=steps,
            episodes=episodes,
            jobs=jobs,
            overrides=_parse(overrides),
        )
        text = f"{found}\nIn brackets: 95% intervals over seeds. Tables and curves: {found.path}"
        show({"results": found.results, "path": str(found.path)}, text)


@app.command()
def export(
    agent: AgentName,
    out: Annotated[Path, Option(metavar="FILE", help="An .onnx file; a .json one is written beside it.")],
    opset: Annotated[int, Option(metavar="N", help="The ONNX version that your engine reads.")] = 15,
    torso: Torso = None,
    as_json: Json = False,
) -> None:
    """Write an agent as ONNX, from raw observations to the game's actions."""
    with result(as_json) as show:
        model = sparring.export(agent, out=out, opset=opset, torso=torso)
        guide = model.with_suffix(".json")
        show({"model": str(model), "description": str(guide)}, f"Model: {model}\nHow to call it: {guide}")


@app.command()
def studio(
    folder: Annotated[Path, Argument(help="Where its networks and runs are kept.")] = Path(),
    port: Annotated[int, Option(metavar="P", min=0, max=65_535, help="0 takes any that is free.")] = 8765,
) -> None:
    """Draw a network, train it and watch it learn, in a page of your browser."""
    from sparring.core.imports import import_extra

    for module in ("fastapi", "uvicorn"):
        import_extra(module, "studio")
    from sparring.studio.server import serve

    serve(folder, port)


@app.command("list")
def list_(
    kind: Annotated[str | None, Argument(metavar="[recipes|algos|games|networks|rules|bots]")] = None,
    as_json: Json = False,
) -> None:
    """Show what is built in."""
    from sparring.cli.listing import listing

    with result(as_json) as show:
        show(*listing(kind))


def _parse(overrides: list[str] | None) -> dict[str, Any]:
    from sparring.core.documents import parse

    parsed = {}
    for override in overrides or []:
        key, equals, value = override.partition("=")
        if not (key and equals):
            raise InputError(f"--set {override} should be KEY=VALUE, as in --set algo.lr=3e-4.")
        parsed[key.strip()] = parse(value, f"--set {override}")
    return parsed

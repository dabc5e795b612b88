import argparse
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli import options
from app.cli.options import Commands, add_command, add_group, seed_number, whole_number
from app.cli.workers import add_workers
from experiment_protocols.errors import missing_extra

if TYPE_CHECKING:
    from analysis.agents.learning.demonstrations import Demonstrations
    from analysis.agents.training.planning import Planner

THESIS_RECIPES = (
    *("crop", "screen", "random-starts", "mini-games"),
    *("clone", "clone-features", "jump-only", "tutor"),
)
RECIPES = (*THESIS_RECIPES, "explorer")
DEFAULT_FOLDER = Path("agents")
MAX_LENGTH = 1000


def register(commands: Commands) -> None:
    group = add_group(commands, "agent", "Train agents on the platformer, and compare them with people")

    train_parser = add_command(
        group, "train", train, "Train one agent or resume it, test it, and write its video"
    )
    train_parser.add_argument("recipe", type=_recipe, metavar="RECIPE", help=", ".join(RECIPES))
    train_parser.add_argument("--version", default="OG", help="of the game (default: OG)")
    train_parser.add_argument("--seed", type=seed_number, default=1, metavar="S", help="default: 1")
    train_parser.add_argument(
        "--out", type=Path, metavar="DIR", help=f"default: {DEFAULT_FOLDER}/RECIPE-VERSION-SEED"
    )

    sweep_parser = add_command(
        group, "sweep", sweep, "Train recipes over versions and seeds, and print one table"
    )
    sweep_parser.add_argument("recipes", nargs="*", type=_recipe, metavar="RECIPE", help="default: all")
    sweep_parser.add_argument("--versions", default="OG", metavar="A,B", help="default: OG")
    sweep_parser.add_argument("--seeds", type=whole_number(1, 100), default=3, metavar="N", help="default: 3")
    sweep_parser.add_argument(
        "--out", type=Path, default=DEFAULT_FOLDER, metavar="DIR", help=f"default: {DEFAULT_FOLDER}"
    )
    add_workers(sweep_parser)

    for parser in (train_parser, sweep_parser):
        _add_training_options(parser)

    evaluate_parser = add_command(
        group, "evaluate", evaluate, "Store agents' games, and compare them with people's"
    )
    evaluate_parser.add_argument(
        "folders",
        nargs="*",
        type=Path,
        metavar="DIR",
        help=f"an agent, or a folder of them (default: {DEFAULT_FOLDER})",
    )
    evaluate_parser.add_argument(
        "--episodes", type=whole_number(1, 1000), default=30, metavar="N", help="default: 30"
    )
    evaluate_parser.add_argument("--seed", type=seed_number, default=1, metavar="S", help="default: 1")

    for parser in (train_parser, sweep_parser, evaluate_parser):
        options.add_db(parser)
        options.add_include(parser)


def train(args: argparse.Namespace) -> None:
    request = _planner(args).request(args.recipe, args.version, args.seed)

    from analysis.agents.training import results, runner, visualisation
    from analysis.models.report.output import as_text

    folder = args.out or DEFAULT_FOLDER / request.job.name
    print(f"Training in {folder}, on the {runner.device()}. If it stops, run this again.\n", flush=True)
    print(as_text([results.results_section([runner.train(request, folder, args.overwrite)])]))
    game = visualisation.write_video_and_filters(folder)
    ending = f"reaches the princess in {game.time_s:.1f} s" if game.outcome == "won" else "does not finish"
    print(f"\nWrote {folder / runner.VIDEO}, in which the agent {ending}, and {folder / runner.FILTERS}")


def sweep(args: argparse.Namespace) -> None:
    planner = _planner(args)
    requests = [
        planner.request(recipe, version, seed)
        for seed in range(1, args.seeds + 1)
        for recipe in args.recipes or (RECIPES if args.scale == "default" else THESIS_RECIPES)
        for version in args.versions.split(",")
    ]

    from analysis.agents.training import results, runner
    from analysis.compute.parallel import open_pool
    from analysis.models.report.output import as_text

    tasks = {
        request.job.name: (request, args.out.resolve() / request.job.name, args.overwrite)
        for request in requests
    }
    with open_pool(args.cores, args.scheduler) as pool:
        runs = pool.map(runner.train_in_sweep, list(tasks.values()), 0, "Sweeping")
    print(as_text([results.results_section(runs)]))
    print(f"\nThe agents are in {args.out}")


def evaluate(args: argparse.Namespace) -> None:
    _require_extra()
    from analysis.agents.store import store_episodes
    from analysis.agents.training.job import RUN_FILE
    from analysis.agents.training.runner import load_agent
    from analysis.models.report.output import as_text
    from analysis.study import Study
    from analysis.tasks.platformer.agent_similarity import report_sections
    from participants_db.sessions import list_sessions
    from participants_db.store import open_store

    folders = [
        found
        for folder in args.folders or [DEFAULT_FOLDER]
        for found in sorted(file.parent for file in folder.glob(f"*/{RUN_FILE}")) or [folder]
    ]
    agents = [load_agent(folder) for folder in dict.fromkeys(folders)]
    with open_store(args.db, create=True) as store:
        added = [new for agent in agents for new in store_episodes(store, *agent, args.episodes, args.seed)]
        fallback = () if args.include or list_sessions(store, ["participant"]) else ("simulated",)
        print(as_text(report_sections(Study(store, ("model", *args.include, *fallback)))))
    codes = " to ".join(dict.fromkeys([added[0].code, added[-1].code]))
    print(f"\nAdded {codes} to {store}\nExports and reports take agents' games with --include model.")


def _add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scale", choices=("default", "thesis"), default="default", help="thesis: the published settings"
    )
    parser.add_argument("--length", type=_length, default=1.0, metavar="X", help="train X times as long")
    parser.add_argument(
        "--input", choices=("crop", "screen"), help="for random-starts and recipes with a clone"
    )
    parser.add_argument(
        "--keep-shortcuts", action="store_true", help="leave jumps off ladders in the demonstrations"
    )
    options.add_protocol(parser, default="full")
    options.add_overwrite(parser)


def _recipe(text: str) -> str:
    if (name := text.strip().lower().replace("_", "-")) not in RECIPES:
        raise argparse.ArgumentTypeError(f"{text[:60]!r} is not one of {', '.join(RECIPES)}")
    return name


def _length(text: str) -> float:
    if (factor := options.positive_number(text)) > MAX_LENGTH:
        raise argparse.ArgumentTypeError(f"{text!r} is more than {MAX_LENGTH}")
    return factor


def _planner(args: argparse.Namespace) -> "Planner":
    _require_extra()
    from analysis.agents.store import read_demonstrations
    from analysis.agents.training.planning import Planner
    from app.start.protocols import ready_design
    from participants_db.store import open_store

    platformer = ready_design(args.protocol).only_settings("platformer")

    def demonstrations() -> "Demonstrations":
        with open_store(args.db) as store:
            return read_demonstrations(store, platformer.level, args.include)

    return Planner(platformer, args.scale, args.length, args.input, args.keep_shortcuts, demonstrations)


def _require_extra() -> None:
    if not all(map(find_spec, ("gymnasium", "jax", "optax"))):
        raise missing_extra("`playlab agent`", "agents")

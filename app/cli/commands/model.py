import argparse
import json
import math
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.cli import options
from app.cli.options import Commands, add_command, add_group, new_file, seed_number, whole_number
from app.cli.workers import add_workers
from experiment_protocols.errors import PlaylabError

if TYPE_CHECKING:
    from analysis.compute.parallel import Pool
    from analysis.models.data.decisions import DecisionGroup
    from analysis.models.data.players import Group
    from analysis.models.fitting.hierarchical import Fit
    from analysis.models.sarl.parameters import Model
    from analysis.models.store.read_study import Groups
    from analysis.report.blocks import Section
    from experiment_protocols.protocol.resolved import Protocol

SIMULATED = ("sarl", "sarl-extended", "2005")
FITTED = ("sarl", "2005")
MAX_DRAWS = 100_000
_NOBODY = "Nobody in {store} has played the dilemma beyond its training games."


def register(commands: Commands) -> None:
    group = add_group(commands, "model", "Simulate, fit and compare cognitive models of the dilemma")

    simulate_parser = add_command(
        group, "simulate", simulate, "Let a model play the dilemma, and store its runs"
    )
    _add_model(simulate_parser, SIMULATED)
    simulate_parser.add_argument(
        "--runs", type=whole_number(1, 10_000), default=30, metavar="N", help="default: 30"
    )
    _add_out(simulate_parser, "FILE.html", "also write a page with the paper's three figures")
    options.add_db(simulate_parser)

    fit_parser = add_command(group, "fit", fit, "Estimate parameters for each participant and for the group")
    _add_model(fit_parser, FITTED)
    fit_parser.add_argument("--choices-only", action="store_true", help="ignore the looks")
    _add_out(fit_parser, "FILE.csv", "write the estimates, and print only the group's")

    compare_parser = add_command(group, "compare", compare, "Fit the models, and compare them with people")
    _add_model(compare_parser, SIMULATED)
    _add_out(compare_parser, "FILE.html", "also write a page with the figures")

    sweep_parser = add_command(
        group, "sweep", sweep, "Show a model's behaviour over a grid of parameter values"
    )
    _add_model(sweep_parser, SIMULATED)
    sweep_parser.add_argument(
        "--vary",
        type=_values,
        action="append",
        default=[],
        metavar="NAME=A,B",
        help="such as epsilon=0.1,0.2",
    )
    sweep_parser.add_argument(
        "--runs", type=whole_number(1, 100_000), default=1000, metavar="N", help="a point (default: 1000)"
    )
    _add_out(sweep_parser, "FILE.csv", "write the table instead of printing it")

    recover_parser = add_command(group, "recover", recover, "Show which parameters a design can identify")
    _add_model(recover_parser, FITTED)
    recover_parser.add_argument(
        "--participants", type=whole_number(10, 1000), default=200, metavar="N", help="default: 200"
    )

    strategies_parser = add_command(
        group, "strategies", strategies, "Estimate the shares of six strategies, such as tit-for-tat"
    )
    strategies_parser.add_argument("--by", metavar="COL", help="estimate apart for each value of this column")
    strategies_parser.add_argument("--json", action="store_true", help="print the estimates as JSON")
    _add_seed(strategies_parser)

    for parser in (simulate_parser, compare_parser, sweep_parser):
        parser.add_argument(
            "--set",
            type=_value,
            action="append",
            default=[],
            metavar="NAME=VALUE",
            help="such as epsilon=0.3",
        )
    for parser in (simulate_parser, sweep_parser, recover_parser):
        options.add_protocol(parser, default="full")
    for parser in (fit_parser, compare_parser):
        parser.add_argument(
            "--draws",
            type=whole_number(200, MAX_DRAWS),
            metavar="N",
            help="effective draws for each participant (default: 1200); more give a lower R-hat",
        )
    for parser in (fit_parser, compare_parser, strategies_parser):
        source = parser.add_mutually_exclusive_group()
        source.add_argument(
            "--table", type=Path, metavar="FILE", help="a table of choices, instead of a store"
        )
        source.add_argument("--db", metavar="FILE", help="the store (default: one file in your data folder)")
        options.add_include(parser)
    for parser in (fit_parser, compare_parser, sweep_parser, recover_parser):
        add_workers(parser)


def simulate(args: argparse.Namespace) -> None:
    from analysis.models.store.write_runs import store_runs
    from participants_db.store import open_store

    model, protocol = _model(args), _protocol(args)
    _check_page(args)
    with open_store(args.db, create=True) as store:
        sessions = store_runs(store, model, protocol, args.runs, args.seed)

    from analysis.models.report import comparison
    from analysis.models.simulation import runs

    played = runs.simulate(model, protocol.settings("dilemma"), [session.seed for session in sessions])
    _show(args, "Model runs", [comparison.runs_section(played)])
    codes = " to ".join(dict.fromkeys([sessions[0].code, sessions[-1].code]))
    print(f"\nAdded {codes} to {store}\nExports and reports take model runs with --include model.")


def fit(args: argparse.Namespace) -> None:
    from analysis.compute.parallel import open_pool
    from analysis.models.report import estimates, output

    _check_csv(args)
    sections = []
    rows: list[dict[str, object]] = []
    with open_pool(args.cores, args.scheduler, threads=True) as pool:
        people, runs, _ = _groups(args)
        for group in people + runs:
            fitted = _fit(args, group, pool, args.choices_only)
            sections.append(estimates.fit_section(group, fitted))
            rows += estimates.estimate_rows(group, fitted)
            if not args.out:
                estimates.describe_individuals(sections[-1], group, fitted)
    if args.out:
        output.write_rows(args.out, rows)
    print(output.as_text(sections) + (f"\n\nWrote {args.out}" if args.out else ""))


def compare(args: argparse.Namespace) -> None:
    from analysis.compute.parallel import open_pool
    from analysis.models.report import comparison, estimates

    model = _model(args)
    _check_page(args)
    with open_pool(args.cores, args.scheduler, threads=True) as pool:
        people, runs, _ = _groups(args)
        if runs and (args.set or args.model != "sarl"):
            raise PlaylabError(
                "Stored runs keep their own model. Omit --include model, or the model and --set."
            )
        compare_options = comparison.ComparisonOptions(pool, args.seed, model)
        sections = comparison.comparison_sections(people, runs, compare_options)
        if not people:
            for group, its_section in zip(runs, sections, strict=True):
                comparison.describe_predictions(its_section, group, compare_options)
        for group in people or runs:
            # The comparison above has shown the notices.
            sections.append(estimates.fit_section(replace(group, notices=()), _fit(args, group, pool)))
    _show(args, "Model comparison", sections)


def strategies(args: argparse.Namespace) -> None:
    from analysis.models.fitting.strategies import estimate_strategies
    from analysis.models.report.output import as_text
    from analysis.models.report.strategies import cautions, strategies_section

    results = [(group, estimate_strategies(group.rows, seed=args.seed)) for group in _decisions(args)]
    if not args.json:
        print(as_text([strategies_section(*result) for result in results]))
        return
    by_label = {}
    for group, estimate in results:
        label = group.label or "all"
        by_label[label] = asdict(estimate) | {"simulated": group.simulated}
        for notice in (*group.notices, *(f"{label}: {each}" for each in cautions(estimate, group.noun))):
            print(notice, file=sys.stderr)
    print(json.dumps(by_label, indent=1, allow_nan=False))


def sweep(args: argparse.Namespace) -> None:
    from analysis.compute.parallel import open_pool
    from analysis.models.report import output
    from analysis.models.report.sweep import sweep_rows, sweep_section
    from analysis.models.simulation import runs
    from analysis.models.simulation.sweep import grid_of, run_sweep

    model, varied = _model(args), _once_each(args.vary)
    grid, settings = grid_of(model, varied), _protocol(args).settings("dilemma")
    _check_csv(args)
    with open_pool(args.cores, args.scheduler, threads=True) as pool:
        results = run_sweep(grid, settings, runs.run_seeds(args.seed, args.runs), pool)
    if args.out:
        output.write_rows(args.out, sweep_rows(grid, results))
        print(f"Wrote {args.out}")
    else:
        print(output.as_text([sweep_section(grid, list(varied), results, args.runs)]))


def recover(args: argparse.Namespace) -> None:
    from analysis.compute.parallel import open_pool
    from analysis.models.fitting import recovery
    from analysis.models.report import estimates, output

    settings = _protocol(args).settings("dilemma")
    with open_pool(args.cores, args.scheduler, threads=True) as pool:
        recoveries = recovery.recover(args.model, settings, args.participants, pool, args.seed)
    print(output.as_text([estimates.recovery_section(recoveries)]))


def _add_model(parser: argparse.ArgumentParser, names: tuple[str, ...]) -> None:
    parser.add_argument(
        "model", nargs="?", type=str.lower, choices=names, default="sarl", help="default: sarl"
    )
    _add_seed(parser)


def _add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=seed_number, default=1, metavar="S", help="default: 1")


def _add_out(parser: argparse.ArgumentParser, metavar: str, purpose: str) -> None:
    parser.add_argument("--out", type=Path, metavar=metavar, help=purpose)
    options.add_overwrite(parser)


def _values(text: str) -> tuple[str, list[float]]:
    name, _, typed = text.partition("=")
    try:
        values = [float(value) for value in typed.split(",")]
    except ValueError:
        values = [math.nan]
    if not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"{text[:60]!r} is not a name, = and a number, such as epsilon=0.3")
    return name.strip().lower().replace("-", "_"), values


def _value(text: str) -> tuple[str, list[float]]:
    return _values(text.replace(",", "."))


def _once_each(pairs: list[tuple[str, list[float]]]) -> dict[str, list[float]]:
    if len(dict(pairs)) < len(pairs):
        raise PlaylabError("A parameter is given twice. Name each only once.")
    return dict(pairs)


def _model(args: argparse.Namespace) -> "Model":
    from analysis.models.sarl.parameters import MODELS

    return MODELS[args.model].changed({name: value for name, [value] in _once_each(args.set).items()})


def _protocol(args: argparse.Namespace) -> "Protocol":
    from analysis.models.store.write_runs import dilemma_alone
    from experiment_protocols.protocol.loading import load_design

    return dilemma_alone(load_design(args.protocol))


def _groups(args: argparse.Namespace) -> "Groups":
    from analysis.models.data.choice_table import read_choices
    from analysis.models.store.read_study import Groups, read_groups
    from analysis.study import open_study

    if args.table:
        return Groups(read_choices(args.table), [])
    with open_study(args.db, args.include) as study:
        study.require_sessions()
        groups = read_groups(study)
    for reason in groups.left_out:
        print(reason, file=sys.stderr)
    if not (groups.people or groups.runs):
        raise PlaylabError(
            f"Nobody in {study.store} has played a dilemma that the models apply "
            f"to, beyond its training games."
        )
    return groups


def _decisions(args: argparse.Namespace) -> "list[DecisionGroup]":
    if args.table:
        from analysis.models.data import choice_table

        return choice_table.read_decisions(args.table, args.by)

    from analysis.models.store.read_decisions import read_decisions
    from analysis.study import open_study

    with open_study(args.db, args.include) as study:
        study.require_sessions()
        if groups := read_decisions(study, args.by):
            return groups
    raise PlaylabError(_NOBODY.format(store=study.store))


def _fit(args: argparse.Namespace, group: "Group", pool: "Pool", choices_only: bool = False) -> "Fit":
    from analysis.models.fitting import hierarchical
    from analysis.models.report.estimates import candidate_for

    sampler = hierarchical.THOROUGH.with_draws(args.draws) if args.draws else hierarchical.THOROUGH
    candidate = candidate_for(args.model, group, choices_only)
    return hierarchical.fit(candidate, group.trials, pool, args.seed, sampler)


def _check_csv(args: argparse.Namespace) -> None:
    if args.out:
        if args.out.suffix.lower() != ".csv" or args.out.is_dir():
            raise PlaylabError(
                f"{args.out} is not a valid name for a CSV file. Give one such as results.csv."
            )
        new_file(args.out, args.overwrite)


def _check_page(args: argparse.Namespace) -> None:
    from analysis.report.page import check_destination

    if args.out:
        check_destination(args.out, args.overwrite)


def _show(args: argparse.Namespace, title: str, sections: "list[Section]") -> None:
    from analysis.models.report.output import as_text
    from analysis.report.page import write_page

    # Files come before printing, which a closed pipe would cut short.
    written = write_page(args.out, title, sections, args.overwrite) if args.out else None
    print(as_text(sections))
    if written:
        print(f"\nWrote {written.page}, and its figures as SVG and PNG in {written.figures_folder}")

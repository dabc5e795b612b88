"""The options that say where long computations run."""

import argparse

from app.cli.options import whole_number


def add_workers(parser: argparse.ArgumentParser) -> None:
    """Adds --cores and --scheduler, which `analysis.compute.parallel.open_pool` takes."""
    place = parser.add_mutually_exclusive_group()
    place.add_argument(
        "--cores", type=whole_number(1, 1024), metavar="N", help="default: all of this machine's"
    )
    place.add_argument("--scheduler", metavar="ADDRESS", help="use a Dask cluster, such as tcp://HOST:8786")

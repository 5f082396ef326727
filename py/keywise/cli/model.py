"""keywise model"""

from __future__ import annotations

import argparse

from .._model import Model
from .options import Commands, command
from .output import show


def register(commands: Commands) -> None:
    parser = command(commands, "model", run, "keywise.toml")
    parser.add_argument("model", help="a model file")


def run(args: argparse.Namespace) -> int:
    """Show the indexes and shard keys that a model calls for."""
    return show(args, Model.load(args.model)._core("report"))

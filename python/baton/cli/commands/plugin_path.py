"""Print the path to give to mlir-opt's --load-pass-plugin or --load-dialect-plugin."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no arguments."""


def run(arguments: argparse.Namespace) -> None:
    from baton.ir.native import PLUGIN_PATH

    print(PLUGIN_PATH)

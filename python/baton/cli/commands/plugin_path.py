"""Print the path to give to mlir-opt's --load-pass-plugin or --load-dialect-plugin."""

import argparse

from baton.support.toolchain import find_plugin


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """This command has no arguments."""


def run(arguments: argparse.Namespace) -> None:
    print(find_plugin())

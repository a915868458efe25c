"""Draw a model's graph as imported and after each pass, with its fused and offloaded groups."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from baton.cli import flags
from baton.cli.loading import import_model, naming, options_from
from baton.cli.paths import guard_inputs
from baton.errors import OptionError
from baton.support.files import write_atomically

_SUFFIXES = (".html", ".svg", ".dot")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=False)
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="OUT.html",
        help="a page of all the stages, or one as .svg or .dot (default: one on the terminal)",
    )
    parser.add_argument(
        "--stage", metavar="NAME", help="imported, or a pass such as relay-fuse (default: the last)"
    )
    parser.add_argument("--profile", action="store_true", help="run it, and colour nodes by time")
    flags.add_inputs(parser, are_required=False)
    flags.add_compiling(parser)


def run(arguments: argparse.Namespace) -> None:
    from baton.tools.viz import drawing
    from baton.tools.viz.history import measure, record_stages
    from baton.tools.viz.page import to_page

    output, options = arguments.output, options_from(arguments)
    if output and output.suffix.lower() not in _SUFFIXES:
        raise OptionError(f"{output} must end in one of {', '.join(_SUFFIXES)}")
    guard_inputs(arguments, output)
    module, inputs = import_model(arguments, options, needs_inputs=arguments.profile)
    stages, profile = record_stages(module, options, must_finish=arguments.profile), None
    shown = _find_stage([stage.name for stage in stages], arguments.stage)
    if arguments.profile:
        with naming(arguments.inputs):
            profile = measure(module, stages, inputs, options, arguments.threads)

    match output and output.suffix.lower():
        case ".html":
            text = to_page(arguments.model.name, stages, shown, profile)
        case ".svg":
            text = drawing.to_svg(stages[shown].items)
        case ".dot":
            text = drawing.to_digraph(stages[shown].items).source
        case _:
            print(*drawing.to_lines(stages[shown].items), sep="\n")
            if profile:
                print(f"\n{profile.table()}")
            return
    with write_atomically(output) as file:
        file.write(text.encode())


def _find_stage(names: Sequence[str], wanted: str | None) -> int:
    """The position of the wanted stage. For a pass that runs several times, it is the last."""
    found = [i for i, name in enumerate(names) if not wanted or name in (wanted, f"relay-{wanted}")]
    if not found:
        listed = ", ".join(dict.fromkeys(names))
        raise OptionError(f"no stage {wanted!r} changed this model; its stages are {listed}")
    return found[-1]

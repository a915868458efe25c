"""Show where a run's time goes, kernel by kernel, against this machine's measured peak."""

import argparse
import json

from baton.cli import flags
from baton.cli.loading import inputs_for, naming, open_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add_model(parser, takes_artifact=True)
    flags.add_inputs(parser, are_required=False)
    flags.add_runs(parser)
    parser.add_argument(
        "--top", type=flags.positive, metavar="N", help="show only the N slowest kernels"
    )
    parser.add_argument("--json", action="store_true", help="print every call, in order, as JSON")
    flags.add_compiling(parser)
    flags.add_decoding(parser)


def run(arguments: argparse.Namespace) -> None:
    from baton.tools.profile import profile

    model = open_model(arguments)
    inputs = inputs_for(model, arguments)
    with naming(arguments.inputs):
        found = profile(model, inputs, arguments.runs)
    print(json.dumps(found.to_json(), indent=1) if arguments.json else found.table(arguments.top))

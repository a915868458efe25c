"""Runs the examples of the pass reference in this process, and writes their CHECK lines.

`python -m support.pass_examples [NAME...]` updates the examples of these passes, or of all. Where a
file has `// SHOW: REGEX`, only the lines of the result that match it are written.
"""

import re
import runpy
import sys

from baton.ir.module import parse_module
from baton.passes import run_pipeline
from baton.tools.pass_examples import FOLDER, Example

# What is too long to read, or changes for no reason of the pass's.
ELIDED = (
    r"(?<=kernel_)[0-9a-f]{16}",
    r"(?<=_info = ).*?(?=(?: \{)?$)",
    r"(?<=\()%arg0: !llvm\.ptr \{.*?(?=(?: \{)?$)",
)


def result_of(example, run):
    for name in re.findall(r"BATON_LOAD_PYTHON=%S/(\S+)", example.text):
        runpy.run_path(example.path.parent / name)
    module = parse_module(example.source)
    run_pipeline(module, run.pipeline)
    return str(module)


def check_lines(prefix, text, shown):
    follows = False
    for line in filter(None, map(str.rstrip, text.splitlines())):
        if is_shown := re.search(shown, line):
            short = re.sub("|".join(ELIDED), "{{.*}}", line)
            literal = "{LITERAL}" if "[[" in short else ""
            # A literal line can elide nothing.
            directive = f"-NEXT{literal}: " if follows else f"{literal}:      "
            yield f"// {prefix}{directive}{line if literal else short}"
        follows = bool(is_shown)


def update(example):
    header = re.findall(r"^// (?:RUN|SHOW): .*", example.text, re.MULTILINE)
    shown = "|".join(re.findall(r"^// SHOW: (.*)", example.text, re.MULTILINE))
    checks = [check_lines(run.prefix, result_of(example, run), shown) for run in example.runs]
    parts = ("\n".join(lines) for lines in (header, [example.source], *checks))
    example.path.write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    for name in sys.argv[1:] or [path.stem for path in FOLDER.glob("*.mlir")]:
        update(Example.of(name))

"""Reads the lit tests that serve as the examples of the pass reference.

The pass `NAME` has the test `test/passes/examples/NAME.mlir`. Its IR is what the page shows before
the pass, and its CHECK lines, which must match whole lines, are what the page shows after. So the
page says nothing that a test does not check. In an excerpt, each `CHECK:` skips some lines, and
`{{.*}}` a part of one; the page shows both as `...`.

A pass whose input is too long to write has a second RUN line, first in the file, with the passes
that make that input. Its `BEFORE` lines are then shown in place of the file's IR.
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

from baton.errors import BatonError

EXAMPLES = "test/passes/examples"
FOLDER = Path(__file__).parents[3] / EXAMPLES

_GAP = "..."


@dataclass(frozen=True)
class Run:
    """A RUN line: a pipeline, and the prefix of the lines that its result must match."""

    pipeline: str
    prefix: str


@dataclass(frozen=True)
class Example:
    path: Path
    text: str

    @staticmethod
    def of(name: str) -> "Example":
        path = FOLDER / f"{name}.mlir"
        if not path.exists():
            raise BatonError(f"the pass {name} has no example: write {path}")
        return Example(path, path.read_text())

    @property
    def runs(self) -> list[Run]:
        pattern = r"^// RUN: .*'builtin\.module\((.*)\)' %s \| %match(?: --check-prefix=(\w+))?$"
        found = re.findall(pattern, self.text, re.MULTILINE)
        return [Run(pipeline, prefix or "CHECK") for pipeline, prefix in found]

    @property
    def source(self) -> str:
        """The file's IR."""
        return re.sub(r"^//.*\n", "", self.text, flags=re.MULTILINE).strip()

    @property
    def pipeline(self) -> str:
        """The pass with its options, without the passes that make its input."""
        *preparing, last = (run.pipeline for run in self.runs)
        return last.removeprefix("".join(f"{each}," for each in preparing))

    @property
    def before(self) -> str:
        return self._matched("BEFORE") if len(self.runs) > 1 else self.source

    @property
    def after(self) -> str:
        return self._matched("CHECK")

    def _matched(self, prefix: str) -> str:
        """The lines that have this prefix, as the IR that they match."""
        pattern = rf"^// {prefix}(-NEXT|)(?:\{{LITERAL\}})?: (.*)$"
        lines: list[str] = []
        for is_next, line in re.findall(pattern, self.text, re.MULTILINE):
            if not is_next:
                # It is padded to line up with the others.
                line = line.removeprefix(" " * len("-NEXT"))
                if lines or not line.startswith(("module", "#")):
                    lines.append(line.removesuffix(line.lstrip()) + _GAP)
            lines.append(line.replace("{{.*}}", _GAP))
        text = _without_module(textwrap.dedent("\n".join(lines)))
        return text if lines[-1] == "}" else f"{text}\n{_GAP}"


def _without_module(text: str) -> str:
    """Takes off a `module` that has no attributes, as the parser would put it back."""
    if whole := re.fullmatch(r"((?:#.*\n)*)module \{\n(.*)\n\}", text, re.DOTALL):
        return whole[1] + textwrap.dedent(whole[2])
    return text

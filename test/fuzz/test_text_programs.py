"""Relay text and MLIR: each gives a valid module, or one of Baton's errors."""

from baton.driver.sources import open_source
from baton.errors import BatonError
from baton.expr.module import IRModule
from baton.frontend.mlir_files import read_module
from baton.ir.module import functions, to_bytecode
from support.fuzzing import changed_bytes, changed_text, fuzz, pick, short_and_long
from support.operators import DTYPES, OPERATORS
from support.samples import SAMPLES

PROGRAMS = "program.mlir", "language.mlir"


def is_taken(path, data):
    path.write_bytes(data)
    try:
        source = open_source(path)
        shapes = {each.name: [2 if n is None else n for n in each.shape] for each in source.inputs}
        module = source.to_module(shapes, {})
    except BatonError:
        return False
    assert module.operation.verify()
    return True


@short_and_long(150, 5000)
def test_relay_text(tmp_path, examples):
    def text_of(name):
        return IRModule.from_mlir(read_module(SAMPLES / name))

    programs = [text_of(name).astext() for name in PROGRAMS]
    uses = [IRModule.from_expr(x).astext() for x in text_of("operators.mlir").functions.values()]
    words = [*OPERATORS, *DTYPES, "?", "_", "None", "True", "fn", "ref", "1e999", '""', '"\\u0000"']

    def check(draw):
        header, body = pick(draw, pick(draw, [programs, uses])).split("\n", 1)
        text = f"{header}\n{changed_text(draw, body, words)}"
        return is_taken(tmp_path / "changed.relay", text.encode())

    fuzz(examples, check)


@short_and_long(40, 1500)
def test_mlir(tmp_path, examples):
    programs = [(SAMPLES / name).read_text() for name in PROGRAMS]
    bytecodes = [to_bytecode(read_module(SAMPLES / name)) for name in PROGRAMS]
    operators = read_module(SAMPLES / "operators.mlir")
    uses = list(map(str, functions(operators)))
    words = ["*", "?", "i0", "index", "memref", "vector", "tuple", "f8E5M2", '"\\FF"', '""']
    words += [f"relay.{name}" for name in OPERATORS[::9]]

    def check(draw):
        if seeds := pick(draw, [programs, uses, None]):
            data = changed_text(draw, pick(draw, seeds), words).encode()
        else:
            data = changed_bytes(draw, pick(draw, bytecodes))
        return is_taken(tmp_path / "changed.mlir", data)

    fuzz(examples, check)

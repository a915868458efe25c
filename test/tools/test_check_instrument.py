import numpy as np
import pytest

import baton
from baton import relay
from baton.tools.check import MismatchError, PassCheckInstrument


@relay.transform.function_pass(opt_level=0, name="DropAbs")
def drop_abs(function, _module, _context):
    class Dropper(relay.ExprMutator):
        def visit_call(self, call):
            call = super().visit_call(call)
            return call.args[0] if call.op.name == "abs" else call

    return Dropper().visit(function)


def program():
    x = relay.var("x", shape=(4, 5))
    y = relay.abs(relay.tanh(x) + relay.const(0.1) * relay.const(2.0))
    return baton.IRModule.from_expr(relay.exp(y) * y)


def run(instrument, *passes, module=None):
    with baton.transform.PassContext(3, instruments=[instrument]):
        baton.transform.Sequential(passes)(module or program())


def test_a_users_pass_is_named_and_shrunk(tmp_path):
    instrument = PassCheckInstrument(output=tmp_path / "case")
    with pytest.raises(MismatchError, match="the pass DropAbs") as raised:
        run(instrument, relay.transform.FoldConstant(), drop_abs)
    assert raised.value.module["main"].body.op.name == "abs"
    assert "Shrunk to 1 op" in (tmp_path / "case.mlir").read_text()
    assert (np.load(tmp_path / "case.npz")["x0"] < 0).any()
    assert [line.split(":")[0] for line in instrument.render().splitlines()] == [
        "FoldConstant",
        "DropAbs",
    ]


def test_the_given_inputs_are_used():
    instrument = PassCheckInstrument({"x": np.ones((4, 5), "float32")})
    run(instrument, drop_abs, relay.transform.FuseOps())
    assert instrument.render() == "DropAbs: 0.0e+00\nFuseOps: 0.0e+00\n"


def test_what_cannot_be_run_is_reported():
    x = relay.var("x", shape=(2,))
    module = baton.IRModule({name: relay.Function([x], x) for name in "fg"})
    run(instrument := PassCheckInstrument(), relay.transform.FoldConstant(), module=module)
    assert "FoldConstant: not checked, since expected a function @main" in instrument.render()

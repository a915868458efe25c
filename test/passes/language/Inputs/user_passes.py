"""Passes on expressions, for user_passes.mlir."""

from baton import relay


@relay.transform.function_pass(opt_level=0, name="add-two")
class AddTwo:
    def transform_function(self, func, mod, ctx):
        one = relay.const(1.0)
        return relay.Function(func.params, func.body + (one + one))


@relay.transform.function_pass(opt_level=0)
def broken(func, mod, ctx):
    raise KeyError("no such layer")

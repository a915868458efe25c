"""An operator that a legalize hook defines."""

from baton.relay import op

op.register("my.square")
op.get("my.square").add_type_rel("Identity")
op.register_legalize("my.square", lambda attrs, inputs, types: inputs[0] * inputs[0])

// Ops whose result's size depends on their operands' values.

include "Base.td"

def Relay_ArgwhereOp : Relay_Operator<"argwhere", Opaque, "inferArgwhere"> {
  let summary = "The coordinates of the elements that are not zero, in row-major order";
  let arguments = (ins Relay_Tensor:$condition);
  let example = "%c : (tensor<3x21xi1>) -> tensor<?x2xi32>";
}

def Relay_ArangeOp : Relay_Operator<"arange", Opaque, "inferArange"> {
  let summary = "start + i * step, for as long as that is short of stop";
  let description = [{
    A step of 0 gives no elements.

    1. The operands are scalars of one element type.
  }];
  let arguments = (ins Relay_NumberTensor:$start, Relay_NumberTensor:$stop, Relay_NumberTensor:$step);
  let example = "%start, %stop, %step : (tensor<i64>, tensor<i64>, tensor<i64>) -> tensor<?xi64>";
}

class Relay_ToShape<string name, string rule> :
    Relay_Operator<"dyn." # name, Opaque, "inferToShape"> {
  let summary = "`" # name # "`, to a shape that is computed at run time";
  let description = rule # [{
    `extents` has what is known of the result's shape, with -1 for each extent that
    is read from `shape`. Data that does not fit is an error at run time.

    1. `shape` is a vector, as long as `extents`.
    2. No entry of `extents` is below -1.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_IntegerTensor:$shape, I64ArrayAttr:$extents);
}

def Relay_DynReshapeOp : Relay_ToShape<"reshape", [{
    One element of `shape` may be -1, for whatever is left.}]> {
  let example = "%x, %shape {extents = [2, 6]} : (tensor<3x4xf32>, tensor<2xi64>) -> tensor<2x6xf32>";
}

def Relay_DynBroadcastToOp : Relay_ToShape<"broadcast_to", ""> {
  let example = "%x, %shape {extents = [-1, 4]} : (tensor<4xf32>, tensor<2xui8>) -> tensor<?x4xf32>";
}

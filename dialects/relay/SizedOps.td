// Ops whose attributes may be formulas of the function's sizes.

include "Base.td"

def Relay_Formulas : TypedArrayAttrBase<AnyAttrOf<[I64Attr, StrAttr]>, "numbers or formulas">;

class Relay_Sized<string name, Relay_Pattern pattern, string rule, string details> :
    Relay_Operator<"sized." # name, pattern, rule> {
  let description = details # [{
    An entry that is text is a formula, such as `"batch * seq"`, of the sizes that the function
    names in `relay.sizes`. In `shape`, it gives an extent of `?`.

    1. No number in `shape` is negative.
  }];
}

def Relay_SizedReshapeOp : Relay_Sized<"reshape", Injective, "inferSized", [{
    A change in the number of elements is an error at run time.}]> {
  let summary = "The same elements in a shape that depends on the inputs' extents";
  let arguments = (ins Relay_Tensor:$data, Relay_Formulas:$shape);
  let example = "%x {shape = [2, 6]} : (tensor<3x4xf32>) -> tensor<2x6xf32>";
}

def Relay_SizedBroadcastToOp : Relay_Sized<"broadcast_to", Broadcast, "inferSizedBroadcast", [{
    Data that does not broadcast is an error at run time.}]> {
  let summary = "The data, repeated to a shape that depends on the inputs' extents";
  let arguments = (ins Relay_Tensor:$data, Relay_Formulas:$shape);
  let example = "%x {shape = [3, 4]} : (tensor<4xf32>) -> tensor<3x4xf32>";
}

def Relay_SizedSliceOp : Relay_Sized<"slice", Injective, "inferSizedSlice", [{
    `begin`, `shape` and `strides` have an entry for each axis. A position outside the data is an
    error at run time.}]> {
  let summary = "The box of this shape whose element `i` is the data's at `begin + i * strides`";
  let arguments = (ins Relay_Tensor:$data, Relay_Formulas:$begin, Relay_Formulas:$shape,
                       I64ArrayAttr:$strides);
  let example = "%x {begin = [1, 6], shape = [2, 3], strides = [1, -2]} : (tensor<3x7xf32>) -> tensor<2x3xf32>";
}

def Relay_SizedRangeOp : Relay_Sized<"range", Injective, "inferSizedIntegers", ""> {
  let summary = "Each element's own position in row-major order, as int64";
  let arguments = (ins Relay_Formulas:$shape);
  let example = "{shape = [5]} : () -> tensor<5xi64>";
}

def Relay_SizedValuesOp : Relay_Sized<"values", Injective, "inferSizedValues", [{
    `values` has an entry for each element, in row-major order.}]> {
  let summary = "The values of formulas, as int64";
  let arguments = (ins Relay_Formulas:$values, I64ArrayAttr:$shape);
  let example = "{values = [3, -1], shape = [2]} : () -> tensor<2xi64>";
}

def Relay_SizedNameOp : Relay_Operator<"sized.name", Opaque, "inferSizedName", /*traits=*/[]> {
  let summary = "The data itself, with a name for one of its extents";
  let description = [{
    The formulas of later ops may use the name, which is how an extent that depends on data becomes
    a size. The op counts as stateful, since it must stay even if its result is not used.

    1. The function has no other size of this name.
  }];
  let arguments = (ins Relay_Tensor:$data, I64Attr:$axis, StrAttr:$size);
  let example = "%x {axis = 0, size = \"count\"} : (tensor<3x4xf32>) -> tensor<3x4xf32>";
}

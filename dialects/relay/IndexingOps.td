// Gathers and scatters. A negative index counts from the end, and one that is out of range is
// an error at run time.

include "Base.td"

defvar Relay_IndexRule = [{
    A negative index counts from the end, and one out of range is an error at run time.
}];

def Relay_GatherOp : Relay_Operator<"gather", Injective, "inferGather"> {
  let summary = "For each index, the element at its own position, but for one axis";
  let description = Relay_IndexRule # [{
    1. The operands have one rank.
    2. Apart from `axis`, no extent of the indices is larger than the data's.
  }];
  let arguments = (ins Relay_Tensor:$data, I64Attr:$axis, Relay_IntegerTensor:$indices);
  let example = "%x, %i {axis = 1} : (tensor<3x10xf32>, tensor<3x4xi64>) -> tensor<3x4xf32>";
}

def Relay_GatherNDOp : Relay_Operator<"gather_nd", Injective, "inferGatherND"> {
  let summary = "The slices at tuples of coordinates";
  let description = !strconcat([{
    The first axis of `indices` runs over the `m` coordinates, and the others take the place of
    the data's first `batch_dims + m` axes.}], Relay_IndexRule, [{
    1. `m` is static, and `batch_dims + m` is at most the data's rank.
    2. The data's first `batch_dims` extents are those of the indices, after their first.
  }]);
  let arguments = (ins Relay_Tensor:$data, Relay_IntegerTensor:$indices, Relay_Int<0>:$batch_dims);
  let example = "%x, %i : (tensor<10x11x5xf32>, tensor<2x7xi64>) -> tensor<7x5xf32>";
}

defvar Relay_ScatterRule = !strconcat([{
    Updates are made in row-major order, so with `update` the last one at a position wins.
    On bools, `add` and `max` are "or", and `mul` and `min` are "and".}], Relay_IndexRule);

def Relay_ScatterElementsOp : Relay_Operator<"scatter_elements", Opaque, "inferScatterElements"> {
  let summary = "The data, updated at the positions that `gather` would read";
  let description = Relay_ScatterRule # [{
    1. The data and the indices are as for `gather`.
    2. The updates have the data's element type and the indices' shape.
    3. `reduction` is `update`, `add`, `mul`, `min` or `max`.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_IntegerTensor:$indices, Relay_Tensor:$updates,
    Relay_Int<0>:$axis, Relay_String<"update">:$reduction);
  let example = [{
    %x, %i, %u {reduction = "add"}
      : (tensor<10x3xf32>, tensor<4x3xi64>, tensor<4x3xf32>) -> tensor<10x3xf32>
  }];
}

def Relay_ScatterNDOp : Relay_Operator<"scatter_nd", Opaque, "inferScatterND"> {
  let summary = "The data, updated at the slices that `gather_nd` would read";
  let description = Relay_ScatterRule # [{
    1. The data and the indices are as for `gather_nd`.
    2. The updates have the type of its result.
    3. `mode` is `update`, `add`, `mul`, `min` or `max`.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_IntegerTensor:$indices, Relay_Tensor:$updates,
    Relay_String<"update">:$mode);
  let example =
    "%x, %i, %u : (tensor<10x11x5xf32>, tensor<2x7xi64>, tensor<7x5xf32>) -> tensor<10x11x5xf32>";
}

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

def Relay_AdvIndexOp : Relay_Operator<"adv_index", Injective, "inferAdvIndex">, Relay_Composite {
  let summary = "NumPy's `inputs[0][inputs[1], inputs[2], ...]`";
  let description = Relay_IndexRule # [{
    1. The indices are integers, and broadcast together.
    2. There are at most as many as the data has axes.
  }];
  let arguments = (ins Relay_TensorTuple:$inputs);
  let example = "%t : (tuple<tensor<10x11x5xf32>, tensor<3x1xi64>, tensor<4xi64>>) -> tensor<3x4x5xf32>";
}

class Relay_SparseToDense<string mnemonic, string rule, dag shape> :
    Relay_Operator<mnemonic, Opaque, rule>, Relay_Composite {
  let arguments = !con((ins
    Relay_IntegerTensor:$sparse_indices, Relay_Tensor:$sparse_values, Relay_Tensor:$default_value),
    shape);
}

def Relay_SparseToDenseOp :
    Relay_SparseToDense<"sparse_to_dense", "inferSparseToDense", (ins I64ArrayAttr:$output_shape)> {
  let summary = "A tensor of `default_value`, with other values at some places";
  let description = Relay_IndexRule # [{
    1. The indices are rows of coordinates. For a vector, they may also be a vector or a scalar.
    2. There is a value for each place, or one scalar for all.
    3. `default_value` has one element, which is converted as by `cast`.
  }];
  let example = [{
    %i, %values, %fill {output_shape = [10, 11]}
      : (tensor<4x2xi64>, tensor<4xf32>, tensor<f32>) -> tensor<10x11xf32>
  }];
}

def Relay_DynSparseToDenseOp : Relay_SparseToDense<"dyn.sparse_to_dense", "inferDynSparseToDense",
                                                   (ins Relay_IntegerTensor:$output_shape)> {
  let summary = "`sparse_to_dense`, to a shape that is computed at run time";
  let example = [{
    %i, %values, %fill, %shape
      : (tensor<0x2xi64>, tensor<0xf32>, tensor<f32>, tensor<2xui8>) -> tensor<?x?xf32>
  }];
}

def Relay_InvertPermutationOp :
    Relay_Operator<"invert_permutation", Injective, "inferInvertPermutation">, Relay_Composite {
  let summary = "The vector that has `i` at the position `data[i]`";
  let description = Relay_IndexRule # [{
    1. The data is a vector.
  }];
  let arguments = (ins Relay_IntegerTensor:$data);
  let example = "%x : (tensor<10xi32>) -> tensor<10xi32>";
}

def Relay_UnravelIndexOp :
    Relay_Operator<"unravel_index", Injective, "inferUnravelIndex">, Relay_Composite {
  let summary = "The coordinates in `shape` of row-major positions, along a new first axis";
  let description = [{
    Positions are taken modulo the size, and an extent below 1 counts as 1.

    1. `shape` is a vector or a scalar.
  }];
  let arguments = (ins Relay_NumberTensor:$indices, Relay_NumberTensor:$shape);
  let example = "%i, %shape : (tensor<5xi32>, tensor<3xui8>) -> tensor<3x5xi32>";
}

def Relay_ReverseSequenceOp :
    Relay_Operator<"reverse_sequence", Injective, "inferReverseSequence">, Relay_Composite {
  let summary = "Reverses the first steps of each sequence";
  let description = [{
    A length is clamped to the axis.

    1. `seq_axis` and `batch_axis` are two different axes.
    2. `seq_lengths` has an element for each sequence.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_NumberTensor:$seq_lengths, Relay_Int<1>:$seq_axis,
    Relay_Int<0>:$batch_axis);
  let example = "%x, %lengths : (tensor<4x7x2xf32>, tensor<4xi32>) -> tensor<4x7x2xf32>";
}

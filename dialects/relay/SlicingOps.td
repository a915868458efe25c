// Ops that join tensors, or take parts of one.

include "Base.td"

def Relay_IntOrInts : AnyAttrOf<[I64Attr, I64ArrayAttr]>;

def Relay_ConcatenateOp : Relay_Operator<"concatenate", Injective, "inferConcatenate"> {
  let summary = "Joins a tuple's tensors along one of their axes";
  let description = [{
    1. There is at least one tensor, and all have one element type.
    2. Their shapes are equal, except along `axis`.
  }];
  let arguments = (ins Relay_TensorTuple:$data, I64Attr:$axis);
  let example = "%t {axis = 1} : (tuple<tensor<2x3xf32>, tensor<2x5xf32>>) -> tensor<2x8xf32>";
  let hasCanonicalizeMethod = 1;
}

def Relay_AppendOp : Relay_Operator<"append", Opaque, "inferAppend"> {
  let summary = "The data with more rows along an axis, as a cache of keys grows";
  let description = [{
    Along `axis`, the result is as long as the data and the rows together. The rows follow the data,
    unless `starts` says where they begin. They then replace what is there, and a new position that
    gets no row is 0. A start below 0 or past the data's end fails the run, if there are any rows.

    Along the first axis, a result that is placed where the data starts needs only the rows written.

    1. The data and the rows have one element type, and equal shapes except along `axis`.
    2. There is at most one tensor of `starts`. It broadcasts to the rows, and is 1 long along `axis`.
  }];
  let arguments = (ins
    Relay_Tensor:$data,
    Relay_Tensor:$rows,
    Variadic<Relay_IntegerTensor>:$starts,
    Relay_Int<0>:$axis);
  let example = "%x, %y : (tensor<5x3xf32>, tensor<2x3xf32>) -> tensor<7x3xf32>";
}

def Relay_StackOp : Relay_Operator<"stack", Injective, "inferStack"> {
  let summary = "Joins a tuple's tensors along a new axis";
  let description = [{
    1. There is at least one tensor, and all have one element type.
    2. Their shapes are equal.
    3. `axis` is between `-rank - 1` and `rank`.
  }];
  let arguments = (ins Relay_TensorTuple:$data, I64Attr:$axis);
  let example = "%t {axis = 1} : (tuple<tensor<3x5xf32>, tensor<3x5xf32>>) -> tensor<3x2x5xf32>";
}

def Relay_SplitOp : Relay_Operator<"split", Injective, "inferSplit"> {
  let summary = "Cuts one axis into a number of equal parts, or at the given positions";
  let description = [{
    1. A number of parts is from 1 to 65536, and divides the axis.
    2. Positions do not decrease, and lie between 0 and the axis's extent.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_IntOrInts:$indices_or_sections, Relay_Int<0>:$axis);
  let example = [{
    %x {indices_or_sections = [2], axis = 1}
      : (tensor<3x7xf32>) -> tuple<tensor<3x2xf32>, tensor<3x5xf32>>
  }];
}

def Relay_StridedSliceOp : Relay_Operator<"strided_slice", Injective, "inferStridedSlice"> {
  let summary = "Python's x[begin:end:stride] along several axes";
  let description = [{
    The lists refer to `axes`, or else to the first axes; where one is short, the rest is as if left
    out in Python. Negative bounds count from the end, and bounds out of range are clamped. With
    `slice_mode = "size"`, `end` holds lengths, a negative one means the rest, and `strides` is ignored.

    1. `axes` names no axis twice.
    2. No list has more entries than there are axes, but `strides` may always have one.
    3. No stride is 0.
    4. `slice_mode` is `end` or `size`.
  }];
  let arguments = (ins
    Relay_Tensor:$data,
    I64ArrayAttr:$begin,
    I64ArrayAttr:$end,
    Relay_Ints<[1]>:$strides,
    OptionalAttr<I64ArrayAttr>:$axes,
    Relay_String<"end">:$slice_mode);
  let example = [{
    %x {begin = [1, -1], end = [3, 0], strides = [1, -2]} : (tensor<4x7xf32>) -> tensor<2x3xf32>
  }];
  let hasFolder = 1;
}

def Relay_TakeOp : Relay_Operator<"take", Injective, "inferTake"> {
  let summary = "The slices along one axis that `indices` names";
  let description = [{
    The indices' axes take the place of `axis`; without `axis`, the data is flattened. The first
    `batch_dims` axes are common to both operands. In the modes `clip` and `fast` an index is clamped
    to the axis, and in `wrap` it is taken modulo the extent. In `error`, a negative index counts
    from the end, and one out of range is an error at run time.

    1. `batch_dims`, counted from the indices' end if negative, is at most their rank and at most `axis`.
    2. The operands' extents agree on those axes.
    3. The axis is not empty, unless the result is.
    4. `mode` is one of those four.
  }];
  let arguments = (ins
    Relay_Tensor:$data,
    Relay_IntegerTensor:$indices,
    OptionalAttr<I64Attr>:$axis,
    Relay_Int<0>:$batch_dims,
    Relay_String<"clip">:$mode);
  let example = "%table, %ids {axis = 0} : (tensor<7x5xf32>, tensor<2x3xi64>) -> tensor<2x3x5xf32>";
}

def Relay_SliceLikeOp : Relay_Operator<"slice_like", Injective, "inferSliceLike">, Relay_Composite {
  let summary = "The start of some axes, as long as they are in another tensor";
  let description = [{
    Without `axes`, those are all that both have. A negative axis counts from the data's end.

    1. Both operands have each of `axes`.
    2. Along those, the data is at least as long as `shape_like`.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_Tensor:$shape_like, OptionalAttr<I64ArrayAttr>:$axes);
  let example = "%x, %like : (tensor<4x6x5xf32>, tensor<2x3xi32>) -> tensor<2x3x5xf32>";
}

// Ops that rearrange a tensor's elements and keep every one.

include "Base.td"

def Relay_ReshapeOp : Relay_Operator<"reshape", Injective, "inferReshape"> {
  let summary = "The same elements in another shape";
  let description = [{
    In `newshape`, 0 copies an extent (unless `allowzero`), -1 is worked out from the rest,
    -2 copies all remaining extents, -3 merges two, and -4 splits one into the next two entries.

    1. At most one entry is -1, apart from one in each split.
    2. No entry reads past the data's last axis.
    3. The number of elements stays the same.
  }];
  let arguments = (ins Relay_Tensor:$data, I64ArrayAttr:$newshape, Relay_Bool<"false">:$allowzero);
  let example = "%x {newshape = [0, -1]} : (tensor<2x3x4xf32>) -> tensor<2x12xf32>";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Relay_ReverseReshapeOp :
    Relay_Operator<"contrib_reverse_reshape", Injective, "inferReverseReshape">, Relay_Composite {
  let summary = "`reshape`, with the special entries worked out from the last axis to the first";
  let arguments = (ins Relay_Tensor:$data, I64ArrayAttr:$newshape);
  let example = "%x {newshape = [-1, 0]} : (tensor<2x3x4xf32>) -> tensor<6x4xf32>";
}

def Relay_BatchFlattenOp : Relay_Operator<"nn.batch_flatten", Injective, "inferBatchFlatten"> {
  let summary = "Merges all axes but the first";
  let description = [{
    1. The data has at least one axis.
  }];
  let arguments = (ins Relay_Tensor:$data);
  let example = "%x : (tensor<2x3x4xf32>) -> tensor<2x12xf32>";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Relay_SqueezeOp : Relay_Operator<"squeeze", Injective, "inferSqueeze"> {
  let summary = "Drops the given axes, or all axes of extent 1";
  let description = [{
    1. Each given axis has extent 1.
    2. Without `axis`, the shape is static.
  }];
  let arguments = (ins Relay_Tensor:$data, OptionalAttr<I64ArrayAttr>:$axis);
  let example = "%x {axis = [0]} : (tensor<1x3x1xf32>) -> tensor<3x1xf32>";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Relay_ExpandDimsOp : Relay_Operator<"expand_dims", Broadcast, "inferExpandDims"> {
  let summary = "Inserts axes of extent 1";
  let description = [{
    1. `axis` is between `-rank - 1` and `rank`.
    2. `num_newaxis` is between 0 and 64.
  }];
  let arguments = (ins Relay_Tensor:$data, I64Attr:$axis, Relay_Int<1>:$num_newaxis);
  let example = "%x {axis = 1, num_newaxis = 2} : (tensor<3xf32>) -> tensor<3x1x1xf32>";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Relay_TransposeOp : Relay_Operator<"transpose", Injective, "inferTranspose"> {
  let summary = "Permutes the axes, or reverses them";
  let description = [{
    1. `axes`, where given, names each axis once.
  }];
  let arguments = (ins Relay_Tensor:$data, OptionalAttr<I64ArrayAttr>:$axes);
  let example = "%x {axes = [2, 0, 1]} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>";
  let hasFolder = 1;
  let hasCanonicalizeMethod = 1;
}

def Relay_LayoutTransformOp :
    Relay_Operator<"layout_transform", Injective, "inferLayoutTransform"> {
  let summary = "Stores a tensor in another layout";
  let description = [{
    In a layout, a capital is an axis, and `16c` is an inner block of 16 along `C`.

    1. Both layouts have the same capitals.
    2. The data's shape fits `src_layout`.
    3. Each block of `dst_layout` divides its axis.
  }];
  let arguments = (ins Relay_Tensor:$data, StrAttr:$src_layout, StrAttr:$dst_layout);
  let example = [{
    %x {src_layout = "NCHW", dst_layout = "NCHW4c"} : (tensor<1x8x3x5xf32>) -> tensor<1x2x3x5x4xf32>
  }];
}

def Relay_ReshapeLikeOp : Relay_Operator<"reshape_like", Injective, "inferReshapeLike"> {
  let summary = "The same elements in another tensor's shape";
  let description = [{
    1. The operands have the same number of elements.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_Tensor:$shape_like);
  let example = "%x, %like : (tensor<2x3x4xf32>, tensor<6x4xi32>) -> tensor<6x4xf32>";
  let hasFolder = 1;
}

def Relay_ReverseOp : Relay_Operator<"reverse", Injective, "inferAlongAxis"> {
  let summary = "Reverses the order along one axis";
  let description = [{
    1. `axis` is between `-rank` and `rank - 1`.
  }];
  let arguments = (ins Relay_Tensor:$data, I64Attr:$axis);
  let example = "%x {axis = -1} : (tensor<3x5xf32>) -> tensor<3x5xf32>";
}

// Ops that make a tensor larger: by repeating, padding or interpolating.

include "Base.td"

def Relay_RepeatOp : Relay_Operator<"repeat", Broadcast, "inferRepeat"> {
  let summary = "Repeats each element along one axis";
  let description = [{
    1. `axis` is between `-rank` and `rank - 1`.
    2. `repeats` is not negative.
  }];
  let arguments = (ins Relay_Tensor:$data, I64Attr:$repeats, I64Attr:$axis);
  let example = "%x {repeats = 2, axis = 1} : (tensor<2x3xf32>) -> tensor<2x6xf32>";
  let hasFolder = 1;
}

def Relay_TileOp : Relay_Operator<"tile", Broadcast, "inferTile"> {
  let summary = "Repeats the whole tensor along each axis";
  let description = [{
    The shorter of `reps` and the data's shape is extended with ones at its front.

    1. No entry of `reps` is negative.
  }];
  let arguments = (ins Relay_Tensor:$data, I64ArrayAttr:$reps);
  let example = "%x {reps = [2, 1, 3]} : (tensor<2x3xf32>) -> tensor<2x2x9xf32>";
  let hasFolder = 1;
}

def Relay_BroadcastToOp : Relay_Operator<"broadcast_to", Broadcast, "inferBroadcastTo"> {
  let summary = "Broadcasts to a shape";
  let description = [{
    1. No extent is negative, and their product fits 64 bits.
    2. The data's shape broadcasts to `shape`.
  }];
  let arguments = (ins Relay_Tensor:$data, I64ArrayAttr:$shape);
  let example = "%x {shape = [2, 3, 5]} : (tensor<3x1xf32>) -> tensor<2x3x5xf32>";
  let hasFolder = 1;
}

def Relay_BroadcastToLikeOp : Relay_Operator<"broadcast_to_like", Broadcast, "inferBroadcastLike"> {
  let summary = "Broadcasts to another tensor's shape";
  let description = [{
    1. The data's shape broadcasts to that of `broadcast_type`.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_Tensor:$broadcast_type);
  let example = "%x, %like : (tensor<3x1xf32>, tensor<2x3x5xi32>) -> tensor<2x3x5xf32>";
  let hasFolder = 1;
}

def Relay_PadOp : Relay_Operator<"nn.pad", Injective, "inferPad"> {
  let summary = "Pads or crops each axis";
  let description = [{
    Negative widths crop, and what remains is padded. `constant` pads with `pad_value`, converted
    as by `cast`. `edge` repeats the outermost element, `reflect` mirrors about it, and `wrap` goes
    on from the other end; the last two do so as often as it takes.

    1. `pad_width` has a pair `[before, after]` for each axis.
    2. No axis is cropped by more than its extent.
    3. `pad_value` has one element.
    4. `pad_mode` is one of those four, and only `constant` can pad an empty axis.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_Tensor:$pad_value, Relay_IntLists:$pad_width,
    Relay_String<"constant">:$pad_mode);
  let example =
    "%x, %value {pad_width = [[1, 2], [-1, 3]]} : (tensor<3x5xf32>, tensor<f32>) -> tensor<6x7xf32>";
  let hasFolder = 1;
}

def Relay_UpsamplingOp : Relay_Operator<"nn.upsampling", Injective, "inferUpsampling"> {
  let summary = "Scales an image";
  let description = [{
    An extent `e` becomes `n = round(e * scale)`. Position `p` reads the data at `p * e / n`, or with
    `align_corners` at `p * (e - 1) / (n - 1)`. `nearest_neighbor` rounds that down, or with
    `align_corners` half up. `bilinear` and `bicubic` (with the coefficient -0.5) interpolate,
    and repeat the outermost elements.

    1. The data's shape fits `layout`.
    2. The scales are positive, and give extents below 2^31.
    3. `method` is one of those three, and only floats are interpolated.
  }];
  let arguments = (ins
    Relay_Tensor:$data,
    Relay_Float<"1.0">:$scale_h,
    Relay_Float<"1.0">:$scale_w,
    Relay_String<"NCHW">:$layout,
    Relay_String<"nearest_neighbor">:$method,
    Relay_Bool<"false">:$align_corners);
  let example = "%x {scale_h = 2.0, scale_w = 1.5} : (tensor<1x3x3x4xf32>) -> tensor<1x3x6x6xf32>";
}

def Relay_OneHotOp : Relay_Operator<"one_hot", Injective, "inferOneHot"> {
  let summary = "A new axis that has `on_value` at each index, and `off_value` elsewhere";
  let description = [{
    An index that is negative, or not less than `depth`, gives only `off_value`.

    1. The two values have rank 0. They are cast to `dtype`.
    2. `depth` is not negative, and `axis` is an axis of the result.
  }];
  let arguments = (ins Relay_NumberTensor:$indices, Relay_Tensor:$on_value, Relay_Tensor:$off_value,
                       I64Attr:$depth, Relay_Int<-1>:$axis, Relay_String<"float32">:$dtype);
  let example = [{
    %i, %on, %off {depth = 4} : (tensor<5xi32>, tensor<f32>, tensor<f32>) -> tensor<5x4xf32>
  }];
}

def Relay_MirrorPadOp :
    Relay_Operator<"nn.mirror_pad", Injective, "inferMirrorPad">, Relay_Composite {
  let summary = "Pads each axis with its mirror image";
  let description = [{
    `SYMMETRIC` repeats the outermost element, and `REFLECT` does not.

    1. `pad_width` has a pair `[before, after]` for each axis, and no width is negative.
    2. An empty axis is not padded.
    3. `mode` is one of those two.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_IntLists:$pad_width, Relay_String<"SYMMETRIC">:$mode);
  let example = "%x {pad_width = [[1, 2], [0, 3]]} : (tensor<3x5xf32>) -> tensor<6x8xf32>";
}

def Relay_DilateOp : Relay_Operator<"nn.dilate", Injective, "inferDilate">, Relay_Composite {
  let summary = "Puts `stride - 1` copies of a value between neighbours, along each axis";
  let description = [{
    1. `strides` has a positive value for each axis.
  }];
  let arguments = (ins Relay_Tensor:$data, I64ArrayAttr:$strides, Relay_Float<"0.0">:$dilation_value);
  let example = "%x {strides = [2, 3]} : (tensor<3x4xf32>) -> tensor<5x10xf32>";
}

def Relay_MeshgridOp : Relay_Operator<"meshgrid", Injective, "inferMeshgrid">, Relay_Composite {
  let summary = "Each vector, broadcast along the axes of the others";
  let description = [{
    1. There is at least one tensor. Each is a vector, or a scalar that counts as one of length 1.
    2. `indexing` is `ij`, or `xy` to swap the first two axes.
  }];
  let arguments = (ins Relay_TensorTuple:$data, Relay_String<"ij">:$indexing);
  let example = "%t : (tuple<tensor<2xf32>, tensor<3xf32>>) -> tuple<tensor<2x3xf32>, tensor<2x3xf32>>";
}

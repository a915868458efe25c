// Ops that move blocks or windows of the spatial axes to other axes.

include "Base.td"

def Relay_DepthToSpaceOp :
    Relay_Operator<"nn.depth_to_space", Injective, "inferDepthToSpace">, Relay_Composite {
  let summary = "Spreads channels over square blocks of the image";
  let description = [{
    In the mode `DCR` the place in a block is the slow part of a channel's number, and in `CDR` it
    is the fast part.

    1. The data's shape fits `layout`, which is `NCHW` or `NHWC`.
    2. `block_size` is positive, and its square divides the channels.
    3. `mode` is one of those two. `CRD` is the same as `CDR`.
  }];
  let arguments = (ins
    Relay_Tensor:$data, I64Attr:$block_size, Relay_String<"NCHW">:$layout, Relay_String<"DCR">:$mode);
  let example = "%x {block_size = 2} : (tensor<1x8x3x5xf32>) -> tensor<1x2x6x10xf32>";
}

def Relay_SpaceToDepthOp :
    Relay_Operator<"nn.space_to_depth", Injective, "inferSpaceToDepth">, Relay_Composite {
  let summary = "The inverse of `nn.depth_to_space` in the mode `DCR`";
  let description = [{
    1. The data's shape fits `layout`, which is `NCHW` or `NHWC`.
    2. `block_size` is positive, and divides H and W.
  }];
  let arguments = (ins Relay_Tensor:$data, I64Attr:$block_size, Relay_String<"NCHW">:$layout);
  let example = "%x {block_size = 2} : (tensor<1x3x4x6xf32>) -> tensor<1x12x2x3xf32>";
}

def Relay_SpaceToBatchNDOp :
    Relay_Operator<"nn.space_to_batch_nd", Injective, "inferSpaceToBatch">, Relay_Composite {
  let summary = "Pads the axes after the first, and moves the places in their blocks to the batch";
  let description = [{
    The place in a block is the slow part of the result's first axis.

    1. `block_shape` has a positive value, and `paddings` a pair that is not negative, for each of
       some axes after the first.
    2. Each block divides its padded axis.
  }];
  let arguments = (ins
    Relay_Tensor:$data, I64ArrayAttr:$block_shape, Relay_IntLists:$paddings,
    Relay_Float<"0.0">:$pad_value);
  let example = [{
    %x {block_shape = [2, 3], paddings = [[1, 0], [0, 2]]} : (tensor<2x5x4x3xf32>) -> tensor<12x3x2x3xf32>
  }];
}

def Relay_BatchToSpaceNDOp :
    Relay_Operator<"nn.batch_to_space_nd", Injective, "inferBatchToSpace">, Relay_Composite {
  let summary = "The inverse of `nn.space_to_batch_nd`";
  let description = [{
    1. `block_shape` has a positive value, and `crops` a pair that is not negative, for each of
       some axes after the first.
    2. The size of a block divides the first axis.
    3. No axis is cropped by more than its extent.
  }];
  let arguments = (ins Relay_Tensor:$data, I64ArrayAttr:$block_shape, Relay_IntLists:$crops);
  let example = [{
    %x {block_shape = [2, 3], crops = [[1, 0], [0, 2]]} : (tensor<12x3x2x3xf32>) -> tensor<2x5x4x3xf32>
  }];
}

def Relay_SlidingWindowOp :
    Relay_Operator<"sliding_window", Opaque, "inferSlidingWindow">, Relay_Composite {
  let summary = "Each window over the axes from `axis` on, without padding";
  let description = [{
    The result has the axes before `axis`, then the windows' positions, then their contents.

    1. `window_shape` and `strides` have a positive value for each of those axes.
    2. The window fits in the data.
  }];
  let arguments = (ins
    Relay_Tensor:$data, I64Attr:$axis, I64ArrayAttr:$window_shape, I64ArrayAttr:$strides);
  let example = [{
    %x {axis = 1, window_shape = [2, 3], strides = [1, 2]} : (tensor<2x4x8xf32>) -> tensor<2x3x3x2x3xf32>
  }];
}

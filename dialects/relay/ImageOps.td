// Ops that resample images.

include "Base.td"

class Relay_ResizeBase<string mnemonic, string rule, string axes, dag size> :
    Relay_Operator<mnemonic, Injective, rule>, Relay_Composite {
  let arguments = !con((ins Relay_Tensor:$data), size, (ins
    OptionalAttr<F64ArrayAttr>:$roi,
    Relay_String<"NC" # axes>:$layout,
    Relay_String<"linear">:$method,
    Relay_String<"half_pixel">:$coordinate_transformation_mode,
    Relay_String<"">:$rounding_method,
    Relay_Float<"-0.5">:$cubic_alpha,
    Relay_Int<0>:$cubic_exclude,
    Relay_Float<"0.0">:$extrapolation_value,
    Relay_String<"">:$out_dtype));
}

class Relay_Resize<int rank, string axes> :
    Relay_ResizeBase<"image.resize" # rank # "d", "inferResize<" # rank # ">", axes,
                     (ins I64ArrayAttr:$size)> {
  let summary = "Resamples the axes " # axes # " to `size`";
  let description = [{
    The coordinate modes are those of ONNX's Resize. Only `tf_crop_and_resize` reads `roi`, which
    has the starts and then the ends, and gives `extrapolation_value` outside the image. Otherwise
    the outermost elements repeat, unless `cubic_exclude` leaves those taps out. Integers are
    interpolated as floats, and converted as by `cast`.

    1. The data's shape fits `layout`, and its spatial axes are neither blocked nor empty.
    2. `size` has a positive value for each spatial axis, and `roi` has two. A size of -1 is
       unknown: such an op has a type, but cannot run.
    3. `method` is `nearest_neighbor`, `linear` or `cubic`.
    4. `rounding_method` is `round`, `round_prefer_floor`, `round_prefer_ceil`, `floor` or `ceil`.
       An empty one means `round` with `align_corners`, and otherwise `floor`.
  }];
  let example = "%x {size = [" # !interleave(!listsplat(7, rank), ", ") # "]} : (tensor<2x3x"
      # !interleave(!listsplat(4, rank), "x") # "xf32>) -> tensor<2x3x"
      # !interleave(!listsplat(7, rank), "x") # "xf32>";
}

def Relay_Resize1DOp : Relay_Resize<1, "W">;
def Relay_Resize2DOp : Relay_Resize<2, "HW">;
def Relay_Resize3DOp : Relay_Resize<3, "DHW">;

def Relay_DynResize2DOp : Relay_ResizeBase<"dyn.image.resize2d", "inferDynResize", "HW",
                                           (ins Relay_IntegerTensor:$size)> {
  let summary = "`image.resize2d`, to a size that is computed at run time";
  let example = "%x, %size : (tensor<2x3x4x5xf32>, tensor<2xui8>) -> tensor<2x3x?x?xf32>";
}

def Relay_DynUpsamplingOp :
    Relay_Operator<"dyn.nn.upsampling", Injective, "inferDynUpsampling">, Relay_Composite {
  let summary = "`nn.upsampling`, by scales that are computed at run time";
  let arguments = (ins
    Relay_Tensor:$data, Relay_NumberTensor:$scale_h, Relay_NumberTensor:$scale_w,
    Relay_String<"NCHW">:$layout, Relay_String<"nearest_neighbor">:$method,
    Relay_Bool<"false">:$align_corners);
  let example = "%x, %h, %w : (tensor<1x2x3x4xf32>, tensor<ui8>, tensor<ui8>) -> tensor<1x2x?x?xf32>";
}

defvar Relay_Upsampling3DAttributes = (ins
  Relay_String<"NCDHW">:$layout, Relay_String<"nearest_neighbor">:$method,
  Relay_String<"half_pixel">:$coordinate_transformation_mode);

def Relay_Upsampling3DOp :
    Relay_Operator<"nn.upsampling3d", Injective, "inferUpsampling3D">, Relay_Composite {
  let summary = "`image.resize3d`, to the extents `round(extent * scale)`";
  let description = [{
    1. The data's shape fits `layout`, and its spatial axes are neither blocked nor empty.
    2. The scales are positive, and give extents below 2^31.
    3. `method` is `nearest_neighbor` or `trilinear`.
  }];
  let arguments = !con((ins
    Relay_Tensor:$data, Relay_Float<"1.0">:$scale_d, Relay_Float<"1.0">:$scale_h,
    Relay_Float<"1.0">:$scale_w), Relay_Upsampling3DAttributes);
  let example = "%x {scale_d = 2.0, scale_w = 1.5} : (tensor<1x2x3x5x4xf32>) -> tensor<1x2x6x5x6xf32>";
}

def Relay_DynUpsampling3DOp :
    Relay_Operator<"dyn.nn.upsampling3d", Injective, "inferDynUpsampling3D">, Relay_Composite {
  let summary = "`nn.upsampling3d`, by scales that are computed at run time";
  let arguments = !con((ins
    Relay_Tensor:$data, Relay_NumberTensor:$scale_d, Relay_NumberTensor:$scale_h,
    Relay_NumberTensor:$scale_w), Relay_Upsampling3DAttributes);
  let example = [{
    %x, %d, %h, %w
      : (tensor<1x2x2x3x2xf32>, tensor<ui8>, tensor<ui8>, tensor<ui8>) -> tensor<1x2x?x?x?xf32>
  }];
}

def Relay_GridSampleOp :
    Relay_Operator<"image.grid_sample", Injective, "inferGridSample">, Relay_Composite {
  let summary = "The image at a grid's points, whose coordinates span it from -1 to 1";
  let description = [{
    With `align_corners`, -1 and 1 are the centres of the outermost elements, and otherwise their
    outer edges.

    1. `layout` is `NCHW` or `NCDHW`, and the image is not empty.
    2. `grid` is `[N, 2, H, W]` or `[N, 3, D, H, W]`, with the coordinate along W first.
    3. `method` is `nearest`, `bilinear` or `bicubic`.
    4. `padding_mode` is `zeros`, `border` or `reflection`.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_FloatTensor:$grid, Relay_String<"bilinear">:$method,
    Relay_String<"NCHW">:$layout, Relay_String<"zeros">:$padding_mode,
    Relay_Bool<"true">:$align_corners);
  let example = "%x, %grid : (tensor<1x3x4x5xf32>, tensor<1x2x6x7xf32>) -> tensor<1x3x6x7xf32>";
}

def Relay_AffineGridOp :
    Relay_Operator<"image.affine_grid", Injective, "inferAffineGrid">, Relay_Composite {
  let summary = "A grid for `image.grid_sample`: each matrix times `[x, y, 1]`, from -1 to 1";
  let description = [{
    1. The data is `[N, 2, 3]`.
    2. `target_shape` has two positive values.
  }];
  let arguments = (ins Relay_FloatTensor:$data, I64ArrayAttr:$target_shape);
  let example = "%x {target_shape = [5, 6]} : (tensor<4x2x3xf32>) -> tensor<4x2x5x6xf32>";
}

def Relay_CropAndResizeOp :
    Relay_Operator<"image.crop_and_resize", Injective, "inferCropAndResize">, Relay_Composite {
  let summary = "Boxes of the images, each resized as by the mode `tf_crop_and_resize`";
  let description = [{
    A box is `[y1, x1, y2, x2]`, in fractions of the image that its index names. An index out of
    range is an error at run time.

    1. `layout` is `NCHW` or `NHWC`, and the image is not empty.
    2. `boxes` is `[count, 4]`, and `box_indices` is `[count]`.
    3. `crop_size` has two positive values.
    4. `method` is `bilinear` or `nearest_neighbor`.
  }];
  let arguments = (ins
    Relay_NumberTensor:$data, Relay_FloatTensor:$boxes, Relay_IntegerTensor:$box_indices,
    I64ArrayAttr:$crop_size, Relay_String<"NCHW">:$layout, Relay_String<"bilinear">:$method,
    Relay_Float<"0.0">:$extrapolation_value, Relay_String<"">:$out_dtype);
  let example = [{
    %x, %boxes, %indices {crop_size = [3, 5]}
      : (tensor<10x2x6x7xf32>, tensor<8x4xf32>, tensor<8xui8>) -> tensor<8x2x3x5xf32>
  }];
}

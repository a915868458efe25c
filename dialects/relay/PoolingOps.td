// Pooling in one to three dimensions.

include "Base.td"

class Relay_Pool<string kind, int rank, string axes, dag extra = (ins)> :
    Relay_Operator<"nn." # kind # "_pool" # rank # "d", OutElemwiseFusable,
                   "inferPool<" # rank # ">"> {
  let arguments = !con((ins
    Relay_NumberTensor:$data,
    Relay_Ints<!listsplat(1, rank)>:$pool_size,
    Relay_Ints<!listsplat(1, rank)>:$strides,
    Relay_Ints<!listsplat(1, rank)>:$dilation,
    Relay_Ints<!listsplat(0, !mul(2, rank))>:$padding,
    Relay_String<"NC" # axes>:$layout,
    Relay_String<"">:$out_layout,
    Relay_Bool<"false">:$ceil_mode), extra);
  string constraints = [{
    `padding` is as for a convolution. With `ceil_mode`, a last window may hang over
    the end of the padded data.

    1. The data's shape fits `layout`.
    2. The dilated window fits in the padded data.
  }];
  let example = "%x {pool_size = [" # !interleave(!listsplat(2, rank), ", ") # "]} : (tensor<1x3x"
      # !interleave(!listsplat(5, rank), "x") # "xf32>) -> tensor<1x3x"
      # !interleave(!listsplat(4, rank), "x") # "xf32>";
}

class Relay_MaxPool<int rank, string axes> : Relay_Pool<"max", rank, axes> {
  let summary = "The maximum of each " # rank # "-D window";
  let description = [{
    A window that holds a NaN gives NaN. Padding counts as the type's lowest value.}] # constraints;
}

class Relay_AvgPool<int rank, string axes> :
    Relay_Pool<"avg", rank, axes, (ins Relay_Bool<"false">:$count_include_pad)> {
  let summary = "The mean of each " # rank # "-D window";
  let description = [{
    Padding counts as zeros with `count_include_pad`, and otherwise not at all. A window
    with nothing to count gives 0. Integers round toward zero.}] # constraints;
}

def Relay_MaxPool1DOp : Relay_MaxPool<1, "W">;
def Relay_MaxPool2DOp : Relay_MaxPool<2, "HW">;
def Relay_MaxPool3DOp : Relay_MaxPool<3, "DHW">;
def Relay_AvgPool1DOp : Relay_AvgPool<1, "W">;
def Relay_AvgPool2DOp : Relay_AvgPool<2, "HW">;
def Relay_AvgPool3DOp : Relay_AvgPool<3, "DHW">;

class Relay_GlobalPool<string kind, string what> :
    Relay_Operator<"nn.global_" # kind # "_pool2d", OutElemwiseFusable, "inferGlobalPool"> {
  let summary = "The " # what # " over H and W, which stay with extent 1";
  let description = [{
    1. The data's shape fits `layout`.
  }];
  let arguments = (ins
    Relay_NumberTensor:$data, Relay_String<"NCHW">:$layout, Relay_String<"">:$out_layout);
  let example = "%x : (tensor<1x3x5x5xf32>) -> tensor<1x3x1x1xf32>";
}

def Relay_GlobalAvgPool2DOp : Relay_GlobalPool<"avg", "mean">;
def Relay_GlobalMaxPool2DOp : Relay_GlobalPool<"max", "maximum">;

class Relay_AdaptivePool<string kind, string what, int rank, string axes> :
    Relay_Operator<"nn.adaptive_" # kind # "_pool" # rank # "d", OutElemwiseFusable,
                   "inferAdaptivePool<" # rank # ">"> {
  let summary = "The " # what # " of windows that are sized to give `output_size`";
  let description = [{
    Position `p` of `n` covers an axis of extent `e` from `floor(p * e / n)` up to
    `ceil((p + 1) * e / n)`. One size serves all axes, and none means the data's.

    1. The data's shape fits `layout`, and no spatial axis is empty.
    2. `output_size` has one positive value, or one for each spatial axis.
  }];
  let arguments = (ins
    Relay_NumberTensor:$data,
    OptionalAttr<I64ArrayAttr>:$output_size,
    Relay_String<"NC" # axes>:$layout,
    Relay_String<"">:$out_layout);
  defvar sizes = !cond(!eq(rank, 1): [3], !eq(rank, 2): [2, 3], true: [2, 2, 3]);
  defvar extents = !cond(!eq(rank, 1): "7", !eq(rank, 2): "5x7", true: "4x5x7");
  let example = "%x {output_size = [" # !interleave(sizes, ", ") # "]} : (tensor<1x3x" # extents
      # "xf32>) -> tensor<1x3x" # !interleave(sizes, "x") # "xf32>";
}

def Relay_AdaptiveAvgPool1DOp : Relay_AdaptivePool<"avg", "mean", 1, "W">;
def Relay_AdaptiveAvgPool2DOp : Relay_AdaptivePool<"avg", "mean", 2, "HW">;
def Relay_AdaptiveAvgPool3DOp : Relay_AdaptivePool<"avg", "mean", 3, "DHW">;
def Relay_AdaptiveMaxPool1DOp : Relay_AdaptivePool<"max", "maximum", 1, "W">;
def Relay_AdaptiveMaxPool2DOp : Relay_AdaptivePool<"max", "maximum", 2, "HW">;
def Relay_AdaptiveMaxPool3DOp : Relay_AdaptivePool<"max", "maximum", 3, "DHW">;

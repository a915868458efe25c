// Convolutions in one to three dimensions.

include "Base.td"

class Relay_Convolution<int rank, string axes> :
    Relay_Operator<"nn.conv" # rank # "d", OutElemwiseFusable, "inferConvolution<" # rank # ">"> {
  let summary = rank # "-D convolution";
  let description = [{
    The cross-correlation of `data`, padded with zeros, with `weight`. `padding` lists
    the amounts before each spatial axis, then those after each. An empty `out_layout`
    or `out_dtype` means the data's. Both operands are converted to `out_dtype`.

    1. Each operand's shape fits its layout, and so do the result's channels.
    2. The data has `groups` times the weight's input channels.
    3. `groups` divides the weight's output channels.
    4. `channels` and `kernel_size`, where given, are the weight's.
    5. The dilated kernel fits in the padded data.
  }];
  let arguments = (ins
    Relay_NumberTensor:$data,
    Relay_NumberTensor:$weight,
    Relay_Ints<!listsplat(1, rank)>:$strides,
    Relay_Ints<!listsplat(0, !mul(2, rank))>:$padding,
    Relay_Ints<!listsplat(1, rank)>:$dilation,
    Relay_Int<1>:$groups,
    OptionalAttr<I64Attr>:$channels,
    OptionalAttr<I64ArrayAttr>:$kernel_size,
    Relay_String<"NC" # axes>:$data_layout,
    Relay_String<"OI" # axes>:$kernel_layout,
    Relay_String<"">:$out_layout,
    Relay_String<"">:$out_dtype);
}

def Relay_Conv1DOp : Relay_Convolution<1, "W"> {
  let example = "%x, %w {dilation = [2]} : (tensor<1x4x20xf32>, tensor<6x4x3xf32>) -> tensor<1x6x16xf32>";
}

def Relay_Conv2DOp : Relay_Convolution<2, "HW"> {
  let example = [{
    %x, %w {padding = [1, 1, 1, 1], strides = [2, 2]}
      : (tensor<1x3x8x8xf32>, tensor<16x3x3x3xf32>) -> tensor<1x16x4x4xf32>
  }];
}

def Relay_Conv3DOp : Relay_Convolution<3, "DHW"> {
  let example = [{
    %x, %w {groups = 2} : (tensor<1x4x3x4x5xf32>, tensor<6x2x2x2x2xf32>) -> tensor<1x6x2x3x4xf32>
  }];
}

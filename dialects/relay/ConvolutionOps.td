// Convolutions in one to three dimensions.

include "Base.td"

class Relay_ConvolutionBase<string mnemonic, string rule, int rank, string axes, string kernel,
                            dag extra> : Relay_Operator<mnemonic, OutElemwiseFusable, rule> {
  let arguments = !con((ins
    Relay_NumberTensor:$data,
    Relay_NumberTensor:$weight,
    Relay_Ints<!listsplat(1, rank)>:$strides,
    Relay_Ints<!listsplat(0, !mul(2, rank))>:$padding,
    Relay_Ints<!listsplat(1, rank)>:$dilation,
    Relay_Int<1>:$groups,
    OptionalAttr<I64Attr>:$channels,
    OptionalAttr<I64ArrayAttr>:$kernel_size,
    Relay_String<"NC" # axes>:$data_layout,
    Relay_String<kernel # axes>:$kernel_layout,
    Relay_String<"">:$out_layout), extra, (ins Relay_String<"">:$out_dtype));
}

class Relay_Convolution<int rank, string axes> :
    Relay_ConvolutionBase<"nn.conv" # rank # "d", "inferConvolution<" # rank # ", false>",
                          rank, axes, "OI", (ins)> {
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
  }] # !if(!ne(rank, 2), "", [{
    A depthwise weight of the OIHW shape `[groups * m, 1, h, w]` may also be given as
    `[groups, m, h, w]`, if `channels` is `groups * m`.
  }]);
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

class Relay_TransposedConvolution<int rank, string axes> :
    Relay_ConvolutionBase<"nn.conv" # rank # "d_transpose", "inferConvolution<" # rank # ", true>",
                          rank, axes, "IO", (ins Relay_Ints<!listsplat(0, rank)>:$output_padding)> {
  let summary = rank # "-D transposed convolution";
  let description = [{
    The gradient of a convolution with respect to its data: position `p` adds its product with
    tap `t` to the result at `p * stride + t * dilation`. `output_padding` then lengthens each
    axis at its end, and `padding` crops it. Layouts and `out_dtype` are as for a convolution.

    1. Each operand's shape fits its layout, and so do the result's channels.
    2. The data has the weight's input channels.
    3. `groups` divides them. The result has `groups` times the weight's output channels.
    4. `channels`, where given, is the result's, and `kernel_size` is the weight's.
    5. `padding` crops no more than there is.
  }];
}

def Relay_Conv1DTransposeOp : Relay_TransposedConvolution<1, "W"> {
  let example = "%x, %w {strides = [4]} : (tensor<1x4x5xf32>, tensor<4x6x8xf32>) -> tensor<1x6x24xf32>";
}

def Relay_Conv2DTransposeOp : Relay_TransposedConvolution<2, "HW"> {
  let example = [{
    %x, %w {output_padding = [1, 1], padding = [1, 1, 1, 1], strides = [2, 2]}
      : (tensor<1x8x4x4xf32>, tensor<8x3x3x3xf32>) -> tensor<1x3x8x8xf32>
  }];
}

def Relay_Conv3DTransposeOp : Relay_TransposedConvolution<3, "DHW"> {
  let example = [{
    %x, %w {groups = 2} : (tensor<1x4x2x3x4xf32>, tensor<4x3x2x2x2xf32>) -> tensor<1x6x3x4x5xf32>
  }];
}

def Relay_Col2ImOp : Relay_Operator<"nn.col2im", Opaque, "inferCol2Im"> {
  let summary = "Adds up windows, each at its place in an image";
  let description = [{
    The data is `[batch, channels, taps, positions]`, with the window's taps and positions in
    row-major order. The result is `[batch, channels, *output_size]`. The window is as for a
    convolution of the result, and what falls in the padding is dropped.

    1. Each list suits the rank of `output_size`, which is at least 1.
    2. The data has the window's counts of taps and of positions.
  }];
  let arguments = (ins
    Relay_NumberTensor:$data, Relay_Ints<[1, 1]>:$output_size, Relay_Ints<[1, 1]>:$kernel_size,
    Relay_Ints<[1, 1]>:$strides, Relay_Ints<[1, 1]>:$dilation, Relay_Ints<[0, 0, 0, 0]>:$padding);
  let example = [{
    %x {output_size = [4, 5], kernel_size = [2, 2]} : (tensor<1x3x4x12xf32>) -> tensor<1x3x4x5xf32>
  }];
}

def Relay_DeformableConv2DOp :
    Relay_Operator<"nn.deformable_conv2d", OutElemwiseFusable, "inferDeformable">, Relay_Composite {
  let summary = "2-D convolution, each of whose taps is moved by an offset";
  let description = [{
    A tap is a bilinear sample, and the data is 0 outside the image. The offsets have the data's
    layout. Their channels run over the deformable group, the kernel's row, its column, and last
    the two axes.

    1. The data and the weight are as for `nn.conv2d`, and the image is not empty.
    2. `deformable_groups` divides the data's channels.
    3. The offsets have those channels, and the result's other extents.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data,
    Relay_FloatTensor:$offset,
    Relay_FloatTensor:$weight,
    Relay_Ints<[1, 1]>:$strides,
    Relay_Ints<[0, 0, 0, 0]>:$padding,
    Relay_Ints<[1, 1]>:$dilation,
    Relay_Int<1>:$deformable_groups,
    Relay_Int<1>:$groups,
    OptionalAttr<I64Attr>:$channels,
    OptionalAttr<I64ArrayAttr>:$kernel_size,
    Relay_String<"NCHW">:$data_layout,
    Relay_String<"OIHW">:$kernel_layout,
    Relay_String<"">:$out_layout,
    Relay_String<"">:$out_dtype);
  let example = [{
    %x, %offset, %w
      : (tensor<1x3x5x6xf32>, tensor<1x8x4x5xf32>, tensor<7x3x2x2xf32>) -> tensor<1x7x4x5xf32>
  }];
}

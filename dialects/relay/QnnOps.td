// Relay's quantized operators. An integer `q` stands for `scale * (q - zero_point)`, where the scale
// and the zero point are operands. Each op is defined by its decomposition.

include "Base.td"

def Relay_QnnTensor : Relay_TensorOf<[I8, UI8, I16, UI16, I32], "integers of 8 or 16 bits, or int32">;
def Relay_QnnFactor : Relay_TensorOf<[I8, UI8, I16], "int8, uint8 or int16">;
def Relay_Float32Tensor : Relay_TensorOf<[F32], "float32">;
def Relay_ZeroPoint : Relay_TensorOf<[I32], "int32">;

class Relay_Qnn<string name, Relay_Pattern pattern, string rule> :
    Relay_Operator<"qnn." # name, pattern, rule>, Relay_Composite;

defvar Relay_AlongAxis = [{

    1. Each scale and zero point has one element, or is a vector along `axis`.
  }];

def Relay_QnnQuantizeOp : Relay_Qnn<"quantize", Opaque, "inferQuantize"> {
  let summary = "round(data / scale) + zero_point, saturated";
  let description = !strconcat([{
    Ties round away from zero, unlike those of `quantize_linear`. NaN gives 0.}],
    Relay_AlongAxis, [{  2. `out_dtype` is an integer type of 8 or 16 bits, or int32.
  }]);
  let arguments = (ins
    Relay_Float32Tensor:$data, Relay_Float32Tensor:$output_scale, Relay_ZeroPoint:$output_zero_point,
    Relay_Int<-1>:$axis, Relay_String<"int8">:$out_dtype);
  let example = "%x, %s, %z : (tensor<3x20xf32>, tensor<20xf32>, tensor<i32>) -> tensor<3x20xi8>";
}

def Relay_QnnDequantizeOp : Relay_Qnn<"dequantize", Opaque, "inferDequantize"> {
  let summary = "(data - zero_point) * scale";
  let description = !strconcat([{
    The difference is taken in int32, and the product in float32. A float16 result saturates.}],
    Relay_AlongAxis, [{  2. `out_dtype` is float32 or float16.
  }]);
  let arguments = (ins
    Relay_QnnTensor:$data, Relay_Float32Tensor:$input_scale, Relay_ZeroPoint:$input_zero_point,
    Relay_Int<-1>:$axis, Relay_String<"float32">:$out_dtype);
  let example = [{
    %q, %s, %z {axis = 0} : (tensor<3x20xui8>, tensor<3xf32>, tensor<3xi32>) -> tensor<3x20xf32>
  }];
}

def Relay_QnnRequantizeOp : Relay_Qnn<"requantize", Opaque, "inferRequantize"> {
  let summary = "The same values under another scale and zero point";
  let description = [{
    The data, less its zero point, is multiplied by `input_scale / output_scale`. With the
    `compute_dtype` int64, that ratio is first rounded to 31 bits, and the product is rounded before
    the new zero point is added. With a float type, the sum is rounded. `UPWARD` sends ties towards
    positive infinity, and `TONEAREST` away from zero. The result saturates, unless it is int32.

    `None` leaves a choice to `relay-qnn-canonicalize-ops`, whose defaults are `UPWARD` and int64.

    1. The input's scale and zero point each have one element, or are vectors along `axis`. The
       output's have one element.
    2. `rounding` is `None`, `UPWARD` or `TONEAREST`.
    3. `compute_dtype` is `None`, int64, float32 or float64.
    4. `out_dtype` is an integer type of 8 or 16 bits, or int32.
  }];
  let arguments = (ins
    Relay_TensorOf<[I8, UI8, I16, UI16, I32, I64], "integers">:$data,
    Relay_Float32Tensor:$input_scale, Relay_ZeroPoint:$input_zero_point,
    Relay_Float32Tensor:$output_scale, Relay_ZeroPoint:$output_zero_point,
    Relay_Int<-1>:$axis, Relay_String<"None">:$rounding, Relay_String<"None">:$compute_dtype,
    Relay_String<"int8">:$out_dtype);
  let example = [{
    %q, %s, %z, %t, %y
      : (tensor<3x20xi32>, tensor<20xf32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<3x20xi8>
  }];
}

//===----------------------------------------------------------------------===//
// Products
//===----------------------------------------------------------------------===//

class Relay_QnnProduct<string name, string rule, dag attributes> :
    Relay_Qnn<name, OutElemwiseFusable, rule> {
  let summary = "`nn." # name # "` of integers less their zero points";
  let description = [{
    The scales do not affect the result, whose scale is their product and whose zero point is 0. Any
    padding stands for a real zero. The sums are exact, and wrap in `out_dtype`. A zero point of
    bytes that is not a constant is taken as int16.

    1. The data, the weight and the attributes suit `nn.}] # name # [{`.
    2. Each scale and zero point has one element, or one for each channel or unit of its operand.
       Those of a batched product have one.
    3. `out_dtype` is int16, int32 or int64.
  }];
  let arguments = !con((ins
    Relay_QnnFactor:$data, Relay_QnnFactor:$weight,
    Relay_ZeroPoint:$input_zero_point, Relay_ZeroPoint:$kernel_zero_point,
    Relay_Float32Tensor:$input_scale, Relay_Float32Tensor:$kernel_scale),
    attributes, (ins Relay_String<"int32">:$out_dtype));
}

class Relay_QnnConvolution<string name, string plain, string kernel, dag extra = (ins)> :
    Relay_QnnProduct<name, "inferConvolution<" # plain # ", Qnn" # plain # ">", !con((ins
      Relay_Ints<[1, 1]>:$strides,
      Relay_Ints<[0, 0, 0, 0]>:$padding,
      Relay_Ints<[1, 1]>:$dilation,
      Relay_Int<1>:$groups,
      OptionalAttr<I64Attr>:$channels,
      OptionalAttr<I64ArrayAttr>:$kernel_size,
      Relay_String<"NCHW">:$data_layout,
      Relay_String<kernel>:$kernel_layout,
      Relay_String<"">:$out_layout), extra)>;

def Relay_QnnConv2DOp : Relay_QnnConvolution<"conv2d", "Conv2DOp", "OIHW"> {
  let example = [{
    %x, %w, %zx, %zw, %sx, %sw {padding = [1, 1, 1, 1]}
      : (tensor<1x3x8x8xui8>, tensor<16x3x3x3xi8>, tensor<i32>, tensor<16xi32>, tensor<f32>,
         tensor<f32>) -> tensor<1x16x8x8xi32>
  }];
}

def Relay_QnnConv2DTransposeOp :
    Relay_QnnConvolution<"conv2d_transpose", "Conv2DTransposeOp", "IOHW",
                         (ins Relay_Ints<[0, 0]>:$output_padding)> {
  let example = [{
    %x, %w, %zx, %zw, %sx, %sw {strides = [2, 2]}
      : (tensor<1x8x4x4xi8>, tensor<8x3x2x2xi8>, tensor<i32>, tensor<i32>, tensor<f32>,
         tensor<f32>) -> tensor<1x3x8x8xi32>
  }];
}

def Relay_QnnDenseOp : Relay_QnnProduct<"dense", "inferDense", (ins OptionalAttr<I64Attr>:$units)> {
  let example = [{
    %x, %w, %zx, %zw, %sx, %sw
      : (tensor<7x5xui8>, tensor<19x5xui8>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>)
      -> tensor<7x19xi32>
  }];
}

def Relay_QnnBatchMatmulOp :
    Relay_QnnProduct<"batch_matmul", "inferBatchMatmul",
                     (ins Relay_Bool<"false">:$transpose_a, Relay_Bool<"true">:$transpose_b)> {
  let example = [{
    %a, %b, %za, %zb, %sa, %sb
      : (tensor<2x7x5xi8>, tensor<2x19x5xi8>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>)
      -> tensor<2x7x19xi32>
  }];
}

//===----------------------------------------------------------------------===//
// Ops that requantize their operands
//===----------------------------------------------------------------------===//

class Relay_QnnBinary<string name, string rule> : Relay_Qnn<name, Opaque, rule> {
  string constraints = [{

    1. `lhs` and `rhs` have one dtype, which is the result's, and their shapes broadcast.
    2. Each side's scale and zero point have one element, or are vectors along its axis. The
       output's have one element.
  }];
  let arguments = (ins
    Relay_QnnTensor:$lhs, Relay_QnnTensor:$rhs,
    Relay_Float32Tensor:$lhs_scale, Relay_ZeroPoint:$lhs_zero_point,
    Relay_Float32Tensor:$rhs_scale, Relay_ZeroPoint:$rhs_zero_point,
    Relay_Float32Tensor:$output_scale, Relay_ZeroPoint:$output_zero_point,
    Relay_Int<-1>:$lhs_axis, Relay_Int<-1>:$rhs_axis);
  let example = [{
    %a, %b, %sa, %za, %sb, %zb, %s, %z
      : (tensor<3x20xi8>, tensor<20xi8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>,
         tensor<f32>, tensor<i32>) -> tensor<3x20xi8>
  }];
}

class Relay_QnnSum<string name, string what> : Relay_QnnBinary<name, "inferBinary"> {
  let summary = "The " # what # " of two quantized tensors";
  let description = [{
    Each side is requantized to the output's parameters in int32, so there are two roundings. The
    result saturates, unless it is int32.}] # constraints;
}

def Relay_QnnAddOp : Relay_QnnSum<"add", "sum">;
def Relay_QnnSubtractOp : Relay_QnnSum<"subtract", "difference">;

def Relay_QnnMulOp : Relay_QnnBinary<"mul", "inferMul"> {
  let summary = "The product of two quantized tensors";
  let description = [{
    The operands, less their zero points, are multiplied in int32. That is requantized from the
    float32 product of the scales.}] # constraints
    # [{  3. If both scales are vectors, they lie along the same axis of the result.
  }];
}

def Relay_QnnConcatenateOp : Relay_Qnn<"concatenate", Opaque, "inferConcatenate"> {
  let summary = "Requantizes a tuple's tensors to the output's parameters, and joins them";
  let description = [{
    1. The tensors suit `concatenate`, and are integers of 8 or 16 bits, or int32.
    2. There is one scale and one zero point for each, and all parameters have one element.
  }];
  let arguments = (ins
    Relay_TensorTuple:$data, Relay_TensorTuple:$input_scales, Relay_TensorTuple:$input_zero_points,
    Relay_Float32Tensor:$output_scale, Relay_ZeroPoint:$output_zero_point, I64Attr:$axis);
  let example = [{
    %t, %scales, %zero_points, %s, %z {axis = 1}
      : (tuple<tensor<2x3xi8>, tensor<2x5xi8>>, tuple<tensor<f32>, tensor<f32>>,
         tuple<tensor<i32>, tensor<i32>>, tensor<f32>, tensor<i32>) -> tensor<2x8xi8>
  }];
}

//===----------------------------------------------------------------------===//
// Functions of one tensor
//===----------------------------------------------------------------------===//

class Relay_QnnFunction<string name, string what = name> : Relay_Qnn<name, Opaque, "inferFunction"> {
  let summary = "Dequantizes bytes, applies " # what # ", and quantizes to the same dtype";
  let description = [{
    1. Each scale and zero point has one element.
  }];
  let arguments = (ins
    Relay_TensorOf<[I8, UI8], "int8 or uint8">:$x,
    Relay_Float32Tensor:$scale, Relay_ZeroPoint:$zero_point,
    Relay_Float32Tensor:$output_scale, Relay_ZeroPoint:$output_zero_point);
  let example = [{
    %q, %s, %z, %t, %y
      : (tensor<20xi8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<20xi8>
  }];
}

def Relay_QnnAbsOp : Relay_QnnFunction<"abs">;
def Relay_QnnErfOp : Relay_QnnFunction<"erf">;
def Relay_QnnExpOp : Relay_QnnFunction<"exp">;
def Relay_QnnHardSwishOp : Relay_QnnFunction<"hardswish", "x * clip(x + 3, 0, 6) / 6">;
def Relay_QnnLogOp : Relay_QnnFunction<"log">;
def Relay_QnnRsqrtOp : Relay_QnnFunction<"rsqrt">;
def Relay_QnnSigmoidOp : Relay_QnnFunction<"sigmoid">;
def Relay_QnnSqrtOp : Relay_QnnFunction<"sqrt">;
def Relay_QnnTanhOp : Relay_QnnFunction<"tanh">;

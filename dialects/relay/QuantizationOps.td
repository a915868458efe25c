// Between floats and the integers that stand for them. Products of those integers are the usual
// convolutions and matrix products, with `out_dtype = "int32"`.

include "Base.td"

def Relay_QuantizedTensor : Relay_TensorOf<[I8, UI8, I16, UI16], "integers of 8 or 16 bits">;

def Relay_QuantizeLinearOp : Relay_Operator<"quantize_linear", Broadcast, "inferQuantize"> {
  let summary = "The integers nearest to data / scale, plus a zero point";
  let description = [{
    Ties round to even. The result has the zero point's dtype, and saturates; NaN gives its
    lowest value. The operands broadcast, so a scale may be for a tensor, a channel or a row.

    1. `data` and `scale` have one dtype.
    2. The shapes broadcast.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_FloatTensor:$scale, Relay_QuantizedTensor:$zero_point);
  let example = "%x, %s, %z : (tensor<3x20xf32>, tensor<3x1xf32>, tensor<i8>) -> tensor<3x20xi8>";
}

def Relay_DequantizeLinearOp : Relay_Operator<"dequantize_linear", Broadcast, "inferDequantize"> {
  let summary = "(data - zero_point) * scale";
  let description = [{
    The difference is taken in int32, and the result has the scale's dtype.

    1. `data` and `zero_point` have one dtype.
    2. The shapes broadcast.
  }];
  let arguments = (ins
    Relay_IntegerTensor:$data, Relay_FloatTensor:$scale, Relay_IntegerTensor:$zero_point);
  let example = "%q, %s, %z : (tensor<3x20xui8>, tensor<20xf32>, tensor<ui8>) -> tensor<3x20xf32>";
}

def Relay_FixedPointMultiplyOp :
    Relay_Operator<"fixed_point_multiply", Elemwise, "inferFixedPointMultiply"> {
  let summary = "data * multiplier * 2^(shift - 31), to the nearest integer";
  let description = [{
    It is worked out in int64, and ties round upward.

    1. `multiplier` fits in int32.
    2. `shift` is from -31 to 30.
  }];
  let arguments = (ins Relay_IntegerTensor:$data, I64Attr:$multiplier, I64Attr:$shift);
  let example = "%x {multiplier = 1610612736, shift = -1} : (tensor<20xi32>) -> tensor<20xi32>";
}

def Relay_SimulatedQuantizeOp :
    Relay_Operator<"annotation.simulated_quantize", Elemwise, "inferSimulatedQuantize"> {
  let summary = "round(clip(data / dom_scale, clip_min, clip_max)) * dom_scale";
  let description = [{
    What quantizing would do to `data`, in floats. Ties round away from zero. `kind` says what the
    data is: an input (1), a weight (2) or an activation (3). With 0, the result is `data`.

    1. The last three operands are float32 scalars.
    2. `kind` is from 0 to 3, and `rounding` is "round".
  }];
  let arguments = (ins
    Relay_FloatTensor:$data,
    Relay_FloatTensor:$dom_scale,
    Relay_FloatTensor:$clip_min,
    Relay_FloatTensor:$clip_max,
    Relay_Int<1>:$kind,
    Relay_Bool<"true">:$sign,
    Relay_String<"round">:$rounding);
  let example = [{
    %x, %s, %low, %high
      : (tensor<20xf32>, tensor<f32>, tensor<f32>, tensor<f32>) -> tensor<20xf32>
  }];
}

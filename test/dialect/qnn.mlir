// RUN: %opt --split-input-file --verify-diagnostics %s

func.func @scale_along_axis(%x: tensor<2x3xf32>, %s2: tensor<2xf32>, %z: tensor<i32>) {
  // expected-error @+1 {{must be a scalar or have the shape [3], but has [2]}}
  %0 = relay.qnn.quantize %x, %s2, %z
    : (tensor<2x3xf32>, tensor<2xf32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @axis(%x: tensor<2x3xf32>, %s3: tensor<3xf32>, %z: tensor<i32>) {
  // expected-error @+1 {{axis 2 is out of range for rank 2}}
  %0 = relay.qnn.quantize %x, %s3, %z {axis = 2}
    : (tensor<2x3xf32>, tensor<3xf32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @quantized_dtype(%x: tensor<2x3xf32>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{out_dtype must be one of int8, uint8, int16, uint16, int32}}
  %0 = relay.qnn.quantize %x, %s, %z {out_dtype = "int64"}
    : (tensor<2x3xf32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @zero_point_along_axis(%q: tensor<2x3xi8>, %s: tensor<f32>, %z2: tensor<2xi32>) {
  // expected-error @+1 {{have the shape [3], but has [2]}}
  %0 = relay.qnn.dequantize %q, %s, %z2
    : (tensor<2x3xi8>, tensor<f32>, tensor<2xi32>) -> tensor<i8>
  return
}

// -----

func.func @real_dtype(%q: tensor<2x3xi8>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{out_dtype must be one of float32, float16}}
  %0 = relay.qnn.dequantize %q, %s, %z {out_dtype = "float64"}
    : (tensor<2x3xi8>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @output_scale(%q: tensor<2x3xi8>, %s: tensor<f32>, %z: tensor<i32>, %s3: tensor<3xf32>) {
  // expected-error @+1 {{have the shape [1], but has [3]}}
  %0 = relay.qnn.requantize %q, %s, %z, %s3, %z
    : (tensor<2x3xi8>, tensor<f32>, tensor<i32>, tensor<3xf32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @rounding(%q: tensor<2x3xi8>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{rounding must be one of None, UPWARD, TONEAREST}}
  %0 = relay.qnn.requantize %q, %s, %z, %s, %z {rounding = "EVEN"}
    : (tensor<2x3xi8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @compute_dtype(%q: tensor<2x3xi8>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{compute_dtype must be one of}}
  %0 = relay.qnn.requantize %q, %s, %z, %s, %z {compute_dtype = "int32"}
    : (tensor<2x3xi8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @requantized_dtype(%q: tensor<2x3xi8>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{out_dtype must be one of}}
  %0 = relay.qnn.requantize %q, %s, %z, %s, %z {out_dtype = "float32"}
    : (tensor<2x3xi8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @depth(%q: tensor<2x3xi8>, %w: tensor<4x5xi8>, %z: tensor<i32>, %s: tensor<f32>) {
  // expected-error @+1 {{'relay.qnn.dense' op multiplies rows of 3 with columns of 5}}
  %0 = relay.qnn.dense %q, %w, %z, %z, %s, %s
    : (tensor<2x3xi8>, tensor<4x5xi8>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<i8>
  return
}

// -----

func.func @units(%q: tensor<2x3xi8>, %m: tensor<4x3xi8>, %z: tensor<i32>, %s: tensor<f32>, %s3: tensor<3xf32>) {
  // expected-error @+1 {{have the shape [4], but has [3]}}
  %0 = relay.qnn.dense %q, %m, %z, %z, %s, %s3
    : (tensor<2x3xi8>, tensor<4x3xi8>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<3xf32>) -> tensor<i8>
  return
}

// -----

func.func @sum_dtype(%q: tensor<2x3xi8>, %m: tensor<4x3xi8>, %z: tensor<i32>, %s: tensor<f32>) {
  // expected-error @+1 {{out_dtype must be one of int16, int32, int64}}
  %0 = relay.qnn.dense %q, %m, %z, %z, %s, %s {out_dtype = "int8"}
    : (tensor<2x3xi8>, tensor<4x3xi8>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<i8>
  return
}

// -----

func.func @channels(%image: tensor<1x3x4x4xi8>, %k: tensor<8x3x1x1xi8>, %z: tensor<i32>, %s: tensor<f32>) {
  // expected-error @+1 {{'relay.qnn.conv2d' op channels is 4, but the weight gives 8}}
  %0 = relay.qnn.conv2d %image, %k, %z, %z, %s, %s {channels = 4}
    : (tensor<1x3x4x4xi8>, tensor<8x3x1x1xi8>, tensor<i32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<i8>
  return
}

// -----

func.func @kernel_zero_point(%image: tensor<1x3x4x4xi8>, %k: tensor<8x3x1x1xi8>, %z: tensor<i32>, %z2: tensor<2xi32>, %s: tensor<f32>) {
  // expected-error @+1 {{have the shape [8], but has [2]}}
  %0 = relay.qnn.conv2d %image, %k, %z, %z2, %s, %s
    : (tensor<1x3x4x4xi8>, tensor<8x3x1x1xi8>, tensor<i32>, tensor<2xi32>, tensor<f32>, tensor<f32>) -> tensor<i8>
  return
}

// -----

func.func @batched_zero_point(%b: tensor<2x3x3xi8>, %z2: tensor<2xi32>, %z: tensor<i32>, %s: tensor<f32>) {
  // expected-error @+1 {{have the shape [1], but has [2]}}
  %0 = relay.qnn.batch_matmul %b, %b, %z2, %z, %s, %s
    : (tensor<2x3x3xi8>, tensor<2x3x3xi8>, tensor<2xi32>, tensor<i32>, tensor<f32>, tensor<f32>) -> tensor<i8>
  return
}

// -----

func.func @mixed_dtypes(%q: tensor<2x3xi8>, %u: tensor<2x3xui8>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{needs operands of one element type}}
  %0 = relay.qnn.add %q, %u, %s, %z, %s, %z, %s, %z
    : (tensor<2x3xi8>, tensor<2x3xui8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @shapes(%q: tensor<2x3xi8>, %m: tensor<4x3xi8>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{cannot broadcast [2, 3] with [4, 3]}}
  %0 = relay.qnn.subtract %q, %m, %s, %z, %s, %z, %s, %z
    : (tensor<2x3xi8>, tensor<4x3xi8>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @right_scale(%q: tensor<2x3xi8>, %s: tensor<f32>, %z: tensor<i32>, %s2: tensor<2xf32>) {
  // expected-error @+1 {{have the shape [3], but has [2]}}
  %0 = relay.qnn.add %q, %q, %s, %z, %s2, %z, %s, %z
    : (tensor<2x3xi8>, tensor<2x3xi8>, tensor<f32>, tensor<i32>, tensor<2xf32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @two_axes(%q: tensor<2x3xi8>, %s2: tensor<2xf32>, %z: tensor<i32>, %s3: tensor<3xf32>, %s: tensor<f32>) {
  // expected-error @+1 {{the scales must lie along one axis}}
  %0 = relay.qnn.mul %q, %q, %s2, %z, %s3, %z, %s, %z {lhs_axis = 0}
    : (tensor<2x3xi8>, tensor<2x3xi8>, tensor<2xf32>, tensor<i32>, tensor<3xf32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @joined_axis(%pair: tuple<tensor<2x3xi8>, tensor<2x3xi8>>, %ss: tuple<tensor<f32>, tensor<f32>>, %zs: tuple<tensor<i32>, tensor<i32>>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{'relay.qnn.concatenate' op axis 2 is out of range}}
  %0 = relay.qnn.concatenate %pair, %ss, %zs, %s, %z {axis = 2}
    : (tuple<tensor<2x3xi8>, tensor<2x3xi8>>, tuple<tensor<f32>, tensor<f32>>, tuple<tensor<i32>, tensor<i32>>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @joined_floats(%floats: tuple<tensor<2x3xf32>, tensor<2x3xf32>>, %ss: tuple<tensor<f32>, tensor<f32>>, %zs: tuple<tensor<i32>, tensor<i32>>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{needs integers of 8 or 16 bits, or int32}}
  %0 = relay.qnn.concatenate %floats, %ss, %zs, %s, %z {axis = 0}
    : (tuple<tensor<2x3xf32>, tensor<2x3xf32>>, tuple<tensor<f32>, tensor<f32>>, tuple<tensor<i32>, tensor<i32>>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @too_few_zero_points(%pair: tuple<tensor<2x3xi8>, tensor<2x3xi8>>, %ss: tuple<tensor<f32>, tensor<f32>>, %z1: tuple<tensor<i32>>, %s: tensor<f32>, %z: tensor<i32>) {
  // expected-error @+1 {{input_zero_points must be 2 scalar(s)}}
  %0 = relay.qnn.concatenate %pair, %ss, %z1, %s, %z {axis = 0}
    : (tuple<tensor<2x3xi8>, tensor<2x3xi8>>, tuple<tensor<f32>, tensor<f32>>, tuple<tensor<i32>>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// -----

func.func @function_scale(%q: tensor<2x3xi8>, %s3: tensor<3xf32>, %z: tensor<i32>, %s: tensor<f32>) {
  // expected-error @+1 {{have the shape [1], but has [3]}}
  %0 = relay.qnn.tanh %q, %s3, %z, %s, %z
    : (tensor<2x3xi8>, tensor<3xf32>, tensor<i32>, tensor<f32>, tensor<i32>) -> tensor<i8>
  return
}

// RUN: %opt --split-input-file --verify-diagnostics %s

func.func @scale_dtype(%x: tensor<4xf32>, %s: tensor<f16>, %z: tensor<i8>) {
  // expected-error @+1 {{f16}}
  %0 = relay.quantize_linear %x, %s, %z : (tensor<4xf32>, tensor<f16>, tensor<i8>) -> tensor<4xi8>
  return
}

// -----

func.func @scale_shape(%x: tensor<4xf32>, %s: tensor<3xf32>, %z: tensor<i8>) {
  // expected-error @+1 {{broadcast}}
  %0 = relay.quantize_linear %x, %s, %z : (tensor<4xf32>, tensor<3xf32>, tensor<i8>) -> tensor<4xi8>
  return
}

// -----

func.func @zero_point_dtype(%q: tensor<4xi8>, %s: tensor<f32>, %z: tensor<ui8>) {
  // expected-error @+1 {{ui8}}
  %0 = relay.dequantize_linear %q, %s, %z : (tensor<4xi8>, tensor<f32>, tensor<ui8>) -> tensor<4xf32>
  return
}

// -----

func.func @multiplier(%x: tensor<4xi32>) {
  // expected-error @+1 {{multiplier}}
  %0 = relay.fixed_point_multiply %x {multiplier = 2147483648, shift = 0} : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

func.func @shift(%x: tensor<4xi32>) {
  // expected-error @+1 {{shift must be from -31 to 30, but is 31}}
  %0 = relay.fixed_point_multiply %x {multiplier = 1, shift = 31} : (tensor<4xi32>) -> tensor<4xi32>
  return
}

// -----

!s = tensor<f32>
func.func @scalars(%x: tensor<4xf32>, %s: !s) {
  // expected-error @+1 {{must be float32 scalars}}
  %0 = relay.annotation.simulated_quantize %x, %x, %s, %s : (tensor<4xf32>, tensor<4xf32>, !s, !s) -> tensor<4xf32>
  return
}

// -----

!s = tensor<f32>
func.func @kind(%s: !s) {
  // expected-error @+1 {{kind must be from 0 to 3, but is 4}}
  %0 = relay.annotation.simulated_quantize %s, %s, %s, %s {kind = 4} : (!s, !s, !s, !s) -> !s
  return
}

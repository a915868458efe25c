// RUN: %opt --pass-pipeline='builtin.module(relay-recognize-functions,func.func(relay-recognize-attention,relay-combine-parallel-matmul))' %s | FileCheck %s

!t = tensor<4x2xf32>
!s = tensor<f32>
!column = tensor<4x1xf32>

// CHECK-LABEL: @gelu
// CHECK-NEXT: %[[Y:.*]] = relay.nn.gelu %arg0
// CHECK-NEXT: return %[[Y]]
func.func @gelu(%x: !t) -> !t {
  %root = relay.constant dense<1.41421354> : !s
  %one = relay.constant dense<1.0> : !s
  %half = relay.constant dense<0.5> : !s
  %0 = relay.divide %x, %root : (!t, !s) -> !t
  %1 = relay.erf %0 : (!t) -> !t
  %2 = relay.add %one, %1 : (!s, !t) -> !t
  %3 = relay.multiply %2, %half : (!t, !s) -> !t
  %4 = relay.multiply %3, %x : (!t, !t) -> !t
  return %4 : !t
}

// CHECK-LABEL: @gate_of_another_value
// CHECK-NOT: relay.nn.gelu
func.func @gate_of_another_value(%x: !t, %y: !t) -> !t {
  %root = relay.constant dense<1.41421354> : !s
  %one = relay.constant dense<1.0> : !s
  %half = relay.constant dense<0.5> : !s
  %0 = relay.divide %y, %root : (!t, !s) -> !t
  %1 = relay.erf %0 : (!t) -> !t
  %2 = relay.add %one, %1 : (!s, !t) -> !t
  %3 = relay.multiply %2, %half : (!t, !s) -> !t
  %4 = relay.multiply %3, %x : (!t, !t) -> !t
  return %4 : !t
}

// Only the first result divides by the root of a mean.
// CHECK-LABEL: @rms_norm
// CHECK: %[[NORM:.*]] = relay.nn.rms_norm %arg0, {{.*}}epsilon = 2.5
// CHECK: %[[OTHER:.*]] = relay.divide
// CHECK-NEXT: return %[[NORM]], %[[OTHER]]
func.func @rms_norm(%x: !t) -> (!t, !t) {
  %epsilon = relay.constant dense<0.25> : !s
  %0 = relay.multiply %x, %x : (!t, !t) -> !t
  %1 = relay.mean %0 {axis = [1], keepdims = true} : (!t) -> !column
  %2 = relay.add %epsilon, %1 : (!s, !column) -> !column
  %3 = relay.rsqrt %2 : (!column) -> !column
  %4 = relay.multiply %3, %x : (!column, !t) -> !t
  %5 = relay.sum %0 {axis = [1], keepdims = true} : (!t) -> !column
  %6 = relay.add %5, %epsilon : (!column, !s) -> !column
  %7 = relay.sqrt %6 : (!column) -> !column
  %8 = relay.divide %x, %7 : (!t, !column) -> !t
  return %4, %8 : !t, !t
}

!heads = tensor<3x4x2xf32>
!scores = tensor<3x4x4xf32>

// CHECK-LABEL: @attention
// CHECK-NOT: relay.nn.softmax
// CHECK: relay.nn.attention {{.*}}, %arg3 {{.*}}scale = 5.0
// CHECK-NOT: relay.nn.batch_matmul
func.func @attention(%q: !heads, %k: !heads, %v: !heads, %mask: tensor<4x4xf32>) -> !heads {
  %half = relay.constant dense<0.5> : !s
  %0 = relay.nn.batch_matmul %q, %k : (!heads, !heads) -> !scores
  %1 = relay.multiply %half, %0 : (!s, !scores) -> !scores
  %2 = relay.add %mask, %1 : (tensor<4x4xf32>, !scores) -> !scores
  %3 = relay.nn.softmax %2 : (!scores) -> !scores
  %4 = relay.nn.batch_matmul %3, %v {transpose_b = false} : (!scores, !heads) -> !heads
  return %4 : !heads
}

// CHECK-LABEL: @weights_are_wanted_too
// CHECK-NOT: relay.nn.attention
func.func @weights_are_wanted_too(%q: !heads, %k: !heads, %v: !heads) -> (!heads, !scores) {
  %0 = relay.nn.batch_matmul %q, %k : (!heads, !heads) -> !scores
  %1 = relay.nn.softmax %0 : (!scores) -> !scores
  %2 = relay.nn.batch_matmul %1, %v {transpose_b = false} : (!scores, !heads) -> !heads
  return %2, %1 : !heads, !scores
}

!w = tensor<2x2xf32>

// CHECK-LABEL: @three_constant_weights
// CHECK: relay.nn.matmul %arg0, {{.*}} -> tensor<4x6xf32>
// CHECK-NOT: relay.nn.matmul
// CHECK-COUNT-3: relay.strided_slice
func.func @three_constant_weights(%x: !t) -> (!t, !t, !t) {
  %q = relay.constant dense<1.0> : !w
  %k = relay.constant dense<2.0> : !w
  %v = relay.constant dense<3.0> : !w
  %0 = relay.nn.matmul %x, %q : (!t, !w) -> !t
  %1 = relay.nn.matmul %x, %k : (!t, !w) -> !t
  %2 = relay.nn.matmul %x, %v : (!t, !w) -> !t
  return %0, %1, %2 : !t, !t, !t
}

// CHECK-LABEL: @one_weight_varies
// CHECK-COUNT-3: relay.nn.matmul {{.*}} -> tensor<4x2xf32>
func.func @one_weight_varies(%x: !t, %v: !w) -> (!t, !t, !t) {
  %q = relay.constant dense<1.0> : !w
  %k = relay.constant dense<2.0> : !w
  %0 = relay.nn.matmul %x, %q : (!t, !w) -> !t
  %1 = relay.nn.matmul %x, %k : (!t, !w) -> !t
  %2 = relay.nn.matmul %x, %v : (!t, !w) -> !t
  return %0, %1, %2 : !t, !t, !t
}

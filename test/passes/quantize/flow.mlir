// RUN: %opt --pass-pipeline='builtin.module(relay-quantize-partition,relay-quantize-annotate{skip-conv-layers=none})' %s | FileCheck %s --check-prefix=ANNOTATED
// RUN: %opt --pass-pipeline='builtin.module(relay-quantize{skip-conv-layers=none global-scale=4})' %s | FileCheck %s

// ANNOTATED: relay.name = "dom_scale"
// ANNOTATED: relay.annotation.simulated_quantize {{.*}}kind = 2
// ANNOTATED: relay.nn.conv2d
// ANNOTATED: relay.annotation.simulated_quantize
// ANNOTATED: relay.annotation.cast_hint
// ANNOTATED: relay.annotation.stop_fusion

// CHECK-NOT: simulated_quantize
// CHECK: dense<3.200000e+01>
// CHECK: relay.round
// CHECK: relay.nn.conv2d {{.*}}(tensor<1x2x4x4xi8>, tensor<1x2x1x1xi8>) -> tensor<1x1x4x4xi32>
// CHECK: relay.right_shift
// CHECK: relay.clip
// CHECK: return {{.*}} : tensor<1x1x4x4xf32>
func.func @main(%x: tensor<1x2x4x4xf32>) -> tensor<1x1x4x4xf32> {
  %w = relay.constant dense<[[[[0.5]], [[-0.75]]]]> : tensor<1x2x1x1xf32>
  %0 = relay.nn.conv2d %x, %w : (tensor<1x2x4x4xf32>, tensor<1x2x1x1xf32>) -> tensor<1x1x4x4xf32>
  return %0 : tensor<1x1x4x4xf32>
}

// RUN: %opt --pass-pipeline='builtin.module(relay-alter-layout{target="llvm -mcpu=haswell"})' %s | %match

func.func @main(%arg0: tensor<1x3x8x8xf32>, %arg1: tensor<4x3x1x1xf32>) -> tensor<1x4x8x8xf32> {
  %0 = relay.nn.conv2d %arg0, %arg1 : (tensor<1x3x8x8xf32>, tensor<4x3x1x1xf32>) -> tensor<1x4x8x8xf32>
  %1 = relay.nn.relu %0 : (tensor<1x4x8x8xf32>) -> tensor<1x4x8x8xf32>
  return %1 : tensor<1x4x8x8xf32>
}

// CHECK:      module {
// CHECK-NEXT:   func.func @main(%arg0: tensor<1x3x8x8xf32>, %arg1: tensor<4x3x1x1xf32>) -> tensor<1x4x8x8xf32> {
// CHECK-NEXT:     %0 = relay.layout_transform %arg0 {dst_layout = "NHWC", src_layout = "NCHW"} : (tensor<1x3x8x8xf32>) -> tensor<1x8x8x3xf32>
// CHECK-NEXT:     %1 = relay.layout_transform %arg1 {dst_layout = "HWIO", src_layout = "OIHW"} : (tensor<4x3x1x1xf32>) -> tensor<1x1x3x4xf32>
// CHECK-NEXT:     %2 = relay.nn.conv2d %0, %1 {data_layout = "NHWC", kernel_layout = "HWIO"} : (tensor<1x8x8x3xf32>, tensor<1x1x3x4xf32>) -> tensor<1x8x8x4xf32>
// CHECK-NEXT:     %3 = relay.nn.relu %2 : (tensor<1x8x8x4xf32>) -> tensor<1x8x8x4xf32>
// CHECK-NEXT:     %4 = relay.layout_transform %3 {dst_layout = "NCHW", src_layout = "NHWC"} : (tensor<1x8x8x4xf32>) -> tensor<1x4x8x8xf32>
// CHECK-NEXT:     return %4 : tensor<1x4x8x8xf32>
// CHECK-NEXT:   }
// CHECK-NEXT: }

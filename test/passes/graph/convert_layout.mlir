// RUN: %opt --pass-pipeline='builtin.module(relay-convert-layout{desired-layouts=nn.conv2d:NCHW:default})' %s | FileCheck %s

!image = tensor<1x6x6x4xf32>
!kernel = tensor<1x1x4x4xf32>

// CHECK-LABEL: @bias
// CHECK: %[[CONV:.*]] = relay.nn.conv2d {{.*}} -> tensor<1x4x6x6xf32>
// CHECK-NEXT: %[[WIDE:.*]] = relay.expand_dims %arg2 {axis = 0 : i64, num_newaxis = 3 : i64}
// CHECK-NEXT: %[[BIAS:.*]] = relay.layout_transform %[[WIDE]] {dst_layout = "NCHW", src_layout = "NHWC"}
// CHECK-NEXT: %[[SUM:.*]] = relay.add %[[CONV]], %[[BIAS]]
// CHECK-NEXT: relay.layout_transform %[[SUM]] {dst_layout = "NHWC", src_layout = "NCHW"}
func.func @bias(%x: !image, %w: !kernel, %b: tensor<4xf32>) -> !image {
  %0 = relay.nn.conv2d %x, %w {data_layout = "NHWC", kernel_layout = "HWIO"} : (!image, !kernel) -> !image
  %1 = relay.add %0, %b : (!image, tensor<4xf32>) -> !image
  return %1 : !image
}

// CHECK-LABEL: @not_named
// CHECK-NOT: layout_transform
func.func @not_named(%x: !image) -> !image {
  %0 = relay.nn.max_pool2d %x {layout = "NHWC"} : (!image) -> !image
  return %0 : !image
}

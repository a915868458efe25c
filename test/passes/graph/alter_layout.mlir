// RUN: %opt --pass-pipeline='builtin.module(relay-alter-layout)' %s | FileCheck %s
// RUN: %opt --pass-pipeline='builtin.module(relay-alter-layout{target=none})' %s | FileCheck %s --check-prefix=NONE

!image = tensor<?x4x6x6xf32>
!kernel = tensor<4x4x1x1xf32>

// NONE-NOT: layout_transform
// CHECK-LABEL: @block
// CHECK-NEXT: %[[X:.*]] = relay.layout_transform %arg0 {dst_layout = "NHWC", src_layout = "NCHW"}
// CHECK-NEXT: %[[W:.*]] = relay.layout_transform %arg1 {dst_layout = "HWIO", src_layout = "OIHW"}
// CHECK-NEXT: %[[A:.*]] = relay.nn.conv2d %[[X]], %[[W]] {data_layout = "NHWC", kernel_layout = "HWIO"}
// CHECK-NEXT: %[[B:.*]] = relay.nn.conv2d %[[A]], %[[W]]
// CHECK-NEXT: %[[SUM:.*]] = relay.add %[[X]], %[[B]]
// CHECK-NEXT: %[[POOL:.*]] = relay.nn.max_pool2d %[[SUM]] {layout = "NHWC"}
// CHECK-NEXT: %[[BACK:.*]] = relay.layout_transform %[[POOL]] {dst_layout = "NCHW", src_layout = "NHWC"}
// CHECK-NEXT: relay.nn.batch_flatten %[[BACK]]
func.func @block(%x: !image, %w: !kernel) -> tensor<?x144xf32> {
  %0 = relay.nn.conv2d %x, %w : (!image, !kernel) -> !image
  %1 = relay.nn.conv2d %0, %w : (!image, !kernel) -> !image
  %2 = relay.add %x, %1 : (!image, !image) -> !image
  %3 = relay.nn.max_pool2d %2 : (!image) -> !image
  %4 = relay.nn.batch_flatten %3 : (!image) -> tensor<?x144xf32>
  return %4 : tensor<?x144xf32>
}

// CHECK-LABEL: @no_convolution
// CHECK-NOT: layout_transform
func.func @no_convolution(%x: !image) -> !image {
  %0 = relay.nn.max_pool2d %x : (!image) -> !image
  return %0 : !image
}

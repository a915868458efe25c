// RUN: %opt --pass-pipeline='builtin.module(relay-generate-gpu)' %s | %match
// SHOW: gpu\.|scf.if|vector<

#map = affine_map<(d0) -> (d0)>
func.func @main(%arg0: tensor<8xf32> {relay.name = "input0"}, %arg1: tensor<8xf32> {relay.name = "input1"}) -> (tensor<8xf32> {relay.name = "output0"}) {
  %0 = call @kernel_0(%arg0, %arg1) : (tensor<8xf32>, tensor<8xf32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
func.func private @kernel_0(%arg0: tensor<8xf32>, %arg1: tensor<8xf32>) -> tensor<8xf32> attributes {baton.kernel} {
  %0 = tensor.empty() : tensor<8xf32>
  %1 = linalg.generic {indexing_maps = [#map, #map, #map], iterator_types = ["parallel"]} ins(%arg0, %arg1 : tensor<8xf32>, tensor<8xf32>) outs(%0 : tensor<8xf32>) {
  ^bb0(%in: f32, %in_0: f32, %out: f32):
    %2 = arith.addf %in, %in_0 : f32
    linalg.yield %2 : f32
  } -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK:      module attributes {gpu.container_module} {
// CHECK:        gpu.module @kernel_0_module {
// CHECK-NEXT:     gpu.func @kernel_0_0({{.*}} {
// CHECK-NEXT:       %thread_id_x = gpu.thread_id  x
// CHECK:            scf.if %0 {
// CHECK:              %4 = llvm.load %3 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK:              %7 = llvm.load %6 {alignment = 16 : i64} : !llvm.ptr -> vector<4xf32>
// CHECK-NEXT:         %8 = arith.addf %4, %7 : vector<4xf32>
// CHECK:              llvm.store %8, %10 {alignment = 16 : i64} : vector<4xf32>, !llvm.ptr
// CHECK:            gpu.return
// CHECK:          gpu.launch_func  @kernel_0_module::@kernel_0_0 blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1)  args(%arg2 : !llvm.ptr, %arg3 : !llvm.ptr, %arg4 : !llvm.ptr)

// RUN: not %opt --pass-pipeline='builtin.module(relay-outline-kernels,relay-generate-cpu)' %s 2>&1 \
// RUN:   | FileCheck %s --check-prefix=REFUSED
// RUN: %opt %s --relay-from-linalg --relay-to-linalg=upstream=true --relay-outline-kernels --relay-generate-cpu \
// RUN:   | FileCheck %s

// The back end alone reads only stages. Its advice gets any other linalg into that form.

// CHECK: baton.kernel_info
func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  // REFUSED: other_forms.mlir:[[@LINE+1]]:8: error: {{.*}}in order; run relay-from-linalg and relay-to-linalg{upstream=true} first
  %0 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j, i)>],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

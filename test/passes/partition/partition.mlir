// RUN: baton-opt --pass-pipeline='builtin.module(relay-merge-composite{tables=dnnl})' %s | tee %t.0 | FileCheck %s --check-prefix=COMPOSITE
// RUN: baton-opt --pass-pipeline='builtin.module(relay-annotate-target{targets=dnnl})' %t.0 | tee %t.1 | FileCheck %s --check-prefix=ANNOTATE
// RUN: baton-opt --pass-pipeline='builtin.module(relay-merge-compiler-regions)' %t.1 | tee %t.2 | FileCheck %s --check-prefix=MERGE
// RUN: %opt --pass-pipeline='builtin.module(relay-partition-graph)' %t.2 | tee %t.3 | FileCheck %s --check-prefix=PARTITION
// RUN: baton-opt --pass-pipeline='builtin.module(relay-inline-compiler-functions-bound-to{global-vars=tvmgen_default_dnnl_main_0})' %t.3 | FileCheck %s --check-prefix=INLINE
// RUN: baton-opt --pass-pipeline='builtin.module(relay-offload{backend=dnnl},relay-optimize,relay-compile-regions)' %s | FileCheck %s --check-prefix=COMPILE

// The last add must not join the first region, which also reaches it through the exp.
func.func @main(%x: tensor<2x4xf32>, %w: tensor<4x4xf32>) -> tensor<2x4xf32> {
  %0 = relay.nn.dense %x, %w : (tensor<2x4xf32>, tensor<4x4xf32>) -> tensor<2x4xf32>
  %1 = relay.nn.relu %0 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %2 = relay.tanh %1 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %3 = relay.exp %2 : (tensor<2x4xf32>) -> tensor<2x4xf32>
  %4 = relay.add %2, %3 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<2x4xf32>
  return %4 : tensor<2x4xf32>
}

// COMPOSITE: %[[F:.*]] = relay.function {{.*}}relay.Composite = "dnnl.dense_relu"
// COMPOSITE: relay.nn.dense
// COMPOSITE-NEXT: relay.nn.relu
// COMPOSITE-NEXT: relay.yield
// COMPOSITE: relay.call %[[F]], %arg0, %arg1
// COMPOSITE-NEXT: relay.tanh

// ANNOTATE: relay.call
// ANNOTATE-NEXT: compiler_end {{.*}}"dnnl"
// ANNOTATE-NEXT: compiler_begin {{.*}}"dnnl"
// ANNOTATE-NEXT: relay.tanh
// ANNOTATE: compiler_begin {{.*}}"default"
// ANNOTATE-NEXT: relay.exp
// ANNOTATE-NEXT: compiler_end {{.*}}"default"

// MERGE: relay.call
// MERGE-NEXT: relay.tanh
// MERGE-NEXT: %[[END:.*]] = relay.annotation.compiler_end {{.*}}"dnnl"
// MERGE-NEXT: %[[BEGIN:.*]] = relay.annotation.compiler_begin %[[END]] {{.*}}"dnnl"
// MERGE: relay.add %[[BEGIN]]

// PARTITION: @main
// PARTITION-NEXT: %[[A:.*]] = call @tvmgen_default_dnnl_main_0(%arg0, %arg1)
// PARTITION-NEXT: %[[E:.*]] = relay.exp %[[A]]
// PARTITION-NEXT: call @tvmgen_default_dnnl_main_2(%[[A]], %[[E]])
// PARTITION: func.func private @tvmgen_default_dnnl_main_0({{.*}}relay.Compiler = "dnnl"

// INLINE: @main
// INLINE-NEXT: relay.nn.dense
// INLINE-NEXT: relay.nn.relu
// INLINE-NEXT: relay.tanh
// INLINE-NEXT: relay.exp
// INLINE-NEXT: call @tvmgen_default_dnnl_main_2
// INLINE-NOT: @tvmgen_default_dnnl_main_0

// A lone add is not worth offloading, so it fuses with the exp.
// COMPILE: relay.fused
// COMPILE: relay.exp
// COMPILE-NEXT: relay.add
// COMPILE-NOT: relay.nn.dense
// COMPILE: func.func private @tvmgen_default_dnnl_main_0.{{[0-9]+}}({{.*}}baton.region_info = {

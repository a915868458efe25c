// Each function is compared with upstream's own lowering of it.

#i = affine_map<(i, j) -> (i)>
#j = affine_map<(i, j) -> (j)>
#ij = affine_map<(i, j) -> (i, j)>
#ji = affine_map<(i, j) -> (j, i)>
#id = affine_map<(i) -> (i)>
!m = tensor<5x19xf32>
!t = tensor<19x5xf32>
!v = tensor<5xf32>

func.func @permuted_outputs(%x: !m, %y: !t, %start: !t) -> (!t, !m) {
  %e = tensor.empty() : !m
  %r:2 = linalg.generic {indexing_maps = [#ij, #ji, #ji, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%x, %y : !m, !t) outs(%start, %e : !t, !m) {
  ^bb0(%a: f32, %b: f32, %old: f32, %unused: f32):
    %0 = arith.subf %a, %b : f32
    %1 = arith.mulf %0, %old : f32
    linalg.yield %1, %0 : f32, f32
  } -> (!t, !m)
  return %r#0, %r#1 : !t, !m
}

func.func @starts(%x: !m, %start: !v) -> (!v, !v, !v, !v) {
  %constant = arith.constant dense<[1.0, -2.0, 3.0, 0.5, 9.0]> : !v
  %half = arith.constant dense<0.5> : !v
  %computed = math.exp %start : !v
  %0 = linalg.reduce { arith.addf } ins(%x : !m) outs(%constant : !v) dimensions = [1]
  %1 = linalg.reduce { arith.maximumf } ins(%x : !m) outs(%computed : !v) dimensions = [1]
  %2 = linalg.reduce { arith.mulf } ins(%x : !m) outs(%start : !v) dimensions = [1]
  %3 = linalg.reduce { arith.minnumf } ins(%x : !m) outs(%half : !v) dimensions = [1]
  return %0, %1, %2, %3 : !v, !v, !v, !v
}

func.func @in_order(%x: !t, %start: !v) -> !v {
  %half = arith.constant 0.5 : f32
  %r = linalg.generic {indexing_maps = [#ij, #j], iterator_types = ["reduction", "parallel"]}
      ins(%x : !t) outs(%start : !v) {
  ^bb0(%a: f32, %old: f32):
    %0 = arith.mulf %old, %half : f32
    %1 = arith.subf %a, %0 : f32
    linalg.yield %1 : f32
  } -> !v
  return %r : !v
}

func.func @argmax(%x: !m, %best: !v, %place: tensor<5xi64>) -> (!v, tensor<5xi64>) {
  %r:2 = linalg.generic {indexing_maps = [#ij, #i, #i], iterator_types = ["parallel", "reduction"]}
      ins(%x : !m) outs(%best, %place : !v, tensor<5xi64>) {
  ^bb0(%a: f32, %old: f32, %at: i64):
    %j = linalg.index 1 : index
    %0 = arith.index_cast %j : index to i64
    %1 = arith.maximumf %a, %old : f32
    %2 = arith.cmpf ogt, %a, %old : f32
    %3 = arith.select %2, %0, %at : i64
    linalg.yield %1, %3 : f32, i64
  } -> (!v, tensor<5xi64>)
  return %r#0, %r#1 : !v, tensor<5xi64>
}

func.func @rows_and_columns(%x: !m, %rows: !v, %columns: tensor<19xf32>) -> (!v, tensor<19xf32>) {
  %r:2 = linalg.generic {indexing_maps = [#ij, #i, #j], iterator_types = ["reduction", "reduction"]}
      ins(%x : !m) outs(%rows, %columns : !v, tensor<19xf32>) {
  ^bb0(%a: f32, %row: f32, %column: f32):
    %0 = arith.addf %a, %row : f32
    %1 = arith.maximumf %a, %column : f32
    linalg.yield %0, %1 : f32, f32
  } -> (!v, tensor<19xf32>)
  return %r#0, %r#1 : !v, tensor<19xf32>
}

func.func @overlapping_writes(%x: !m, %start: tensor<27xf32>) -> tensor<27xf32> {
  %r = linalg.generic {indexing_maps = [#ij, affine_map<(i, j) -> (2 * i + j)>], iterator_types = ["reduction", "reduction"]}
      ins(%x : !m) outs(%start : tensor<27xf32>) {
  ^bb0(%a: f32, %old: f32):
    %0 = arith.addf %a, %old : f32
    linalg.yield %0 : f32
  } -> tensor<27xf32>
  return %r : tensor<27xf32>
}

func.func @odd_reads(%x: tensor<5x5xf32>, %y: !m) -> !v {
  %e = tensor.empty() : !v
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> (i mod 2, i ceildiv 2)>, #id],
                       iterator_types = ["parallel"]} ins(%x, %y : tensor<5x5xf32>, !m) outs(%e : !v) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %0 = arith.addf %a, %b : f32
    linalg.yield %0 : f32
  } -> !v
  return %r : !v
}

func.func @strided_reads(%x: !m) -> !v {
  %e = tensor.empty() : !v
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (4 - i, 3)>, affine_map<(i) -> (2, 3 * i + 1)>, #id],
                       iterator_types = ["parallel"]} ins(%x, %x : !m, !m) outs(%e : !v) {
  ^bb0(%a: f32, %b: f32, %unused: f32):
    %0 = arith.divf %a, %b : f32
    linalg.yield %0 : f32
  } -> !v
  return %r : !v
}

func.func @turned_product(%a: !m, %scale: tensor<19xf32>, %b: tensor<19x7xf32>, %c: tensor<7x5xf32>) -> tensor<7x5xf32> {
  %r = linalg.generic {
      indexing_maps = [affine_map<(k, m, n) -> (m, k)>, affine_map<(k, m, n) -> (k)>,
                       affine_map<(k, m, n) -> (k, n)>, affine_map<(k, m, n) -> (n, m)>],
      iterator_types = ["reduction", "parallel", "parallel"]}
      ins(%a, %scale, %b : !m, tensor<19xf32>, tensor<19x7xf32>) outs(%c : tensor<7x5xf32>) {
  ^bb0(%x: f32, %s: f32, %y: f32, %old: f32):
    %0 = math.tanh %x : f32
    %1 = arith.mulf %0, %s : f32
    %2 = arith.mulf %y, %1 : f32
    %3 = arith.addf %2, %old : f32
    linalg.yield %3 : f32
  } -> tensor<7x5xf32>
  return %r : tensor<7x5xf32>
}

func.func @distances(%a: !m, %b: tensor<7x19xf32>) -> tensor<5x7xf32> {
  %zeros = arith.constant dense<0.0> : tensor<5x7xf32>
  %r = linalg.generic {
      indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%a, %b : !m, tensor<7x19xf32>) outs(%zeros : tensor<5x7xf32>) {
  ^bb0(%x: f32, %y: f32, %old: f32):
    %0 = arith.subf %x, %y : f32
    %1 = arith.mulf %0, %0 : f32
    %2 = arith.addf %old, %1 : f32
    linalg.yield %2 : f32
  } -> tensor<5x7xf32>
  return %r : tensor<5x7xf32>
}

func.func @no_steps(%x: tensor<5x0xf32>, %start: !v) -> (!v, !v) {
  %0 = linalg.reduce { arith.addf } ins(%x : tensor<5x0xf32>) outs(%start : !v) dimensions = [1]
  %1 = linalg.reduce { arith.subf } ins(%x : tensor<5x0xf32>) outs(%start : !v) dimensions = [1]
  return %0, %1 : !v, !v
}

func.func @halves(%a: tensor<3x4xf16>, %b: tensor<4x5xf16>, %c: tensor<3x5xf16>, %d: tensor<3x5xf32>)
    -> (tensor<3x5xf16>, tensor<3x5xf32>) {
  %0 = linalg.matmul ins(%a, %b : tensor<3x4xf16>, tensor<4x5xf16>) outs(%c : tensor<3x5xf16>) -> tensor<3x5xf16>
  %1 = linalg.matmul ins(%a, %b : tensor<3x4xf16>, tensor<4x5xf16>) outs(%d : tensor<3x5xf32>) -> tensor<3x5xf32>
  return %0, %1 : tensor<3x5xf16>, tensor<3x5xf32>
}

func.func @bools_and_bytes(%a: tensor<3x2xi1>, %b: tensor<2x5xi1>, %c: tensor<3x5xi1>, %d: tensor<3x2xi8>,
                           %e: tensor<2x5xi8>, %f: tensor<3x5xi32>) -> (tensor<3x5xi1>, tensor<3x5xi32>, tensor<3x5xi32>) {
  %0 = linalg.matmul ins(%a, %b : tensor<3x2xi1>, tensor<2x5xi1>) outs(%c : tensor<3x5xi1>) -> tensor<3x5xi1>
  %1 = linalg.matmul ins(%d, %e : tensor<3x2xi8>, tensor<2x5xi8>) outs(%f : tensor<3x5xi32>) -> tensor<3x5xi32>
  %2 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%d, %e : tensor<3x2xi8>, tensor<2x5xi8>)
      outs(%f : tensor<3x5xi32>) -> tensor<3x5xi32>
  return %0, %1, %2 : tensor<3x5xi1>, tensor<3x5xi32>, tensor<3x5xi32>
}

func.func @map_transpose_broadcast(%x: !m, %y: !v, %unread: !m) -> !t {
  %e = tensor.empty() : !t
  %0 = linalg.broadcast ins(%y : !v) outs(%unread : !m) dimensions = [1]
  %1 = linalg.map { math.copysign } ins(%x, %0 : !m, !m) outs(%unread : !m)
  %2 = linalg.map { arith.subf } ins(%1, %0 : !m, !m) outs(%unread : !m)
  %3 = linalg.transpose ins(%2 : !m) outs(%e : !t) permutation = [1, 0]
  return %3 : !t
}

func.func @lookup(%table: !t, %ids: tensor<5xi32>) -> (tensor<5x5xf32>, tensor<5xindex>) {
  %nine = arith.constant 9 : index
  %order = arith.constant dense<[4, 2, 0, 1, 3]> : tensor<5xindex>
  %e = tensor.empty() : tensor<5x5xf32>
  %r = linalg.generic {indexing_maps = [#i, #j, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%ids, %order : tensor<5xi32>, tensor<5xindex>) outs(%e : tensor<5x5xf32>) {
  ^bb0(%id: i32, %column: index, %unused: f32):
    %0 = arith.index_cast %id : i32 to index
    %1 = arith.addi %0, %nine : index
    %2 = tensor.extract %table[%1, %column] : !t
    linalg.yield %2 : f32
  } -> tensor<5x5xf32>
  %doubled = arith.addi %order, %order : tensor<5xindex>
  return %r, %doubled : tensor<5x5xf32>, tensor<5xindex>
}

func.func @control_in_a_body(%x: !m) -> !v {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c19 = arith.constant 19 : index
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %r = tensor.generate {
  ^bb0(%i: index):
    %sum = scf.for %j = %i to %c19 step %c2 iter_args(%old = %zero) -> f32 {
      %a = tensor.extract %x[%i, %j] : !m
      %positive = arith.cmpf ogt, %a, %zero : f32
      %new = scf.if %positive -> f32 {
        %0 = arith.addf %old, %a : f32
        scf.yield %0 : f32
      } else {
        scf.yield %old : f32
      }
      scf.yield %new : f32
    }
    %rest = scf.while (%left = %sum) : (f32) -> f32 {
      %less = arith.subf %left, %one : f32
      %more = arith.cmpf ogt, %less, %zero : f32
      scf.condition(%more) %less : f32
    } do {
    ^bb0(%left: f32):
      scf.yield %left : f32
    }
    tensor.yield %rest : f32
  } : !v
  return %r : !v
}

func.func @padded_windows(%x: tensor<1x4x9x9xf32>, %w: tensor<6x4x3x3xf32>, %c: tensor<1x6x9x9xf32>)
    -> (tensor<1x6x9x9xf32>, tensor<1x6x9x9xf32>, tensor<1x4x5x5xf32>, tensor<1x4x5x5xf32>) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1.0 : f32
  %low = arith.constant dense<-0.5> : tensor<1x4x5x5xf32>
  %window = tensor.empty() : tensor<3x3xf32>
  %zeros = tensor.pad %x low[0, 0, 2, 1] high[0, 0, 0, 1] {
  ^bb0(%0: index, %1: index, %2: index, %3: index):
    tensor.yield %zero : f32
  } : tensor<1x4x9x9xf32> to tensor<1x4x11x11xf32>
  %ones = tensor.pad %x low[0, 0, 1, 1] high[0, 0, 1, 1] {
  ^bb0(%0: index, %1: index, %2: index, %3: index):
    tensor.yield %one : f32
  } : tensor<1x4x9x9xf32> to tensor<1x4x11x11xf32>
  %0 = linalg.conv_2d_nchw_fchw ins(%zeros, %w : tensor<1x4x11x11xf32>, tensor<6x4x3x3xf32>)
      outs(%c : tensor<1x6x9x9xf32>) -> tensor<1x6x9x9xf32>
  %1 = linalg.conv_2d_nchw_fchw ins(%ones, %w : tensor<1x4x11x11xf32>, tensor<6x4x3x3xf32>)
      outs(%c : tensor<1x6x9x9xf32>) -> tensor<1x6x9x9xf32>
  %2 = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>} ins(%zeros, %window : tensor<1x4x11x11xf32>, tensor<3x3xf32>)
      outs(%low : tensor<1x4x5x5xf32>) -> tensor<1x4x5x5xf32>
  %3 = linalg.pooling_nchw_sum {strides = dense<2> : tensor<2xi64>} ins(%zeros, %window : tensor<1x4x11x11xf32>, tensor<3x3xf32>)
      outs(%low : tensor<1x4x5x5xf32>) -> tensor<1x4x5x5xf32>
  return %0, %1, %2, %3 : tensor<1x6x9x9xf32>, tensor<1x6x9x9xf32>, tensor<1x4x5x5xf32>, tensor<1x4x5x5xf32>
}

// Each function is compared with upstream's own lowering of it.

!m = tensor<6x20xf32>

func.func @reshapes(%x: !m) -> (tensor<120xf32>, tensor<2x3x4x5xf32>, tensor<8x15xf32>) {
  %shape = arith.constant dense<[8, 15]> : tensor<2xindex>
  %0 = tensor.collapse_shape %x [[0, 1]] : !m into tensor<120xf32>
  %1 = tensor.expand_shape %x [[0, 1], [2, 3]] output_shape [2, 3, 4, 5] : !m into tensor<2x3x4x5xf32>
  %2 = tensor.reshape %x(%shape) : (!m, tensor<2xindex>) -> tensor<8x15xf32>
  return %0, %1, %2 : tensor<120xf32>, tensor<2x3x4x5xf32>, tensor<8x15xf32>
}

func.func @slices(%x: !m, %y: !m, %at: tensor<i32>) -> (tensor<2x6xf32>, tensor<4xf32>, !m, !m, tensor<?x3xf32>) {
  %c3 = arith.constant 3 : index
  %read = tensor.extract %at[] : tensor<i32>
  %wide = arith.index_cast %read : i32 to index
  %offset = arith.remui %wide, %c3 : index
  %0 = tensor.extract_slice %x[1, 2] [2, 6] [3, 3] : !m to tensor<2x6xf32>
  %1 = tensor.extract_slice %x[%offset, 7] [1, 4] [1, 1] : !m to tensor<4xf32>
  %2 = tensor.insert_slice %0 into %y[2, 1] [2, 6] [2, 3] : tensor<2x6xf32> into !m
  %3 = tensor.insert_slice %1 into %y[%offset, 5] [4, 1] [1, 1] : tensor<4xf32> into !m
  %rows = affine.apply affine_map<()[n] -> (n + 2)>()[%offset]
  %4 = tensor.extract_slice %x[0, 0] [%rows, 3] [1, 1] : !m to tensor<?x3xf32>
  return %0, %1, %2, %3, %4 : tensor<2x6xf32>, tensor<4xf32>, !m, !m, tensor<?x3xf32>
}

func.func @joins_and_pads(%x: !m, %y: tensor<6x3xf32>, %fill: tensor<f32>)
    -> (tensor<6x23xf32>, tensor<6x24xf32>, tensor<9x5xf32>, tensor<7x6xf32>, tensor<7x4xf32>) {
  %value = tensor.extract %fill[] : tensor<f32>
  %e = tensor.empty() : tensor<6x23xf32>
  %sevens = arith.constant dense<7.0> : tensor<9x5xf32>
  %0 = tensor.insert_slice %y into %e[0, 0] [6, 3] [1, 1] : tensor<6x3xf32> into tensor<6x23xf32>
  %1 = tensor.insert_slice %x into %0[0, 3] [6, 20] [1, 1] : !m into tensor<6x23xf32>
  %splat = tensor.splat %value : tensor<6x24xf32>
  %2 = tensor.insert_slice %y into %splat[0, 0] [6, 3] [1, 1] : tensor<6x3xf32> into tensor<6x24xf32>
  %with_gap = tensor.insert_slice %x into %2[0, 4] [6, 20] [1, 1] : !m into tensor<6x24xf32>
  %3 = tensor.insert_slice %y into %sevens[1, 2] [6, 3] [1, 1] : tensor<6x3xf32> into tensor<9x5xf32>
  %4 = tensor.pad %y low[1, 2] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %value : f32
  } : tensor<6x3xf32> to tensor<7x6xf32>
  %5 = tensor.pad %y low[0, 1] high[1, 0] {
  ^bb0(%i: index, %j: index):
    %integer = arith.index_cast %i : index to i32
    %real = arith.sitofp %integer : i32 to f32
    %sum = arith.addf %real, %value : f32
    tensor.yield %sum : f32
  } : tensor<6x3xf32> to tensor<7x4xf32>
  return %1, %with_gap, %3, %4, %5 : tensor<6x23xf32>, tensor<6x24xf32>, tensor<9x5xf32>, tensor<7x6xf32>, tensor<7x4xf32>
}

func.func @elements(%x: !m, %y: !m) -> (tensor<3xf32>, !m, !m) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %a = tensor.extract %x[%c1, %c2] : !m
  %b = math.tanh %a : f32
  %is_less = arith.cmpf olt, %a, %b : f32
  %c = arith.select %is_less, %a, %b : f32
  %0 = tensor.from_elements %a, %b, %c : tensor<3xf32>
  %1 = tensor.insert %b into %y[%c2, %c1] : !m
  %2 = arith.select %is_less, %x, %y : !m
  return %0, %1, %2 : tensor<3xf32>, !m, !m
}

func.func @counted_loop(%x: !m, %w: tensor<20x20xf32>, %start: tensor<1x20xf32>, %out: !m) -> (!m, tensor<f32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %zero = arith.constant 0.0 : f32
  %r:3 = scf.for %i = %c0 to %c6 step %c1 iter_args(%state = %start, %all = %out, %total = %zero) -> (tensor<1x20xf32>, !m, f32) {
    %row = tensor.extract_slice %x[%i, 0] [1, 20] [1, 1] : !m to tensor<1x20xf32>
    %0 = linalg.matmul ins(%state, %w : tensor<1x20xf32>, tensor<20x20xf32>) outs(%row : tensor<1x20xf32>) -> tensor<1x20xf32>
    %1 = math.tanh %0 : tensor<1x20xf32>
    %2 = tensor.insert_slice %1 into %all[%i, 0] [1, 20] [1, 1] : tensor<1x20xf32> into !m
    %3 = tensor.extract %1[%c0, %i] : tensor<1x20xf32>
    %4 = arith.addf %total, %3 : f32
    scf.yield %1, %2, %4 : tensor<1x20xf32>, !m, f32
  }
  %total = tensor.from_elements %r#2 : tensor<f32>
  return %r#1, %total : !m, tensor<f32>
}

func.func @tiles(%x: !m, %w: tensor<20x20xf32>, %start: !m) -> !m {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %r = scf.for %i = %c0 to %c6 step %c4 iter_args(%all = %start) -> !m {
    %n = affine.min affine_map<(i) -> (4, 6 - i)>(%i)
    %rows = tensor.extract_slice %x[%i, 0] [%n, 20] [1, 1] : !m to tensor<?x20xf32>
    %old = tensor.extract_slice %all[%i, 0] [%n, 20] [1, 1] : !m to tensor<?x20xf32>
    %0 = linalg.matmul ins(%rows, %w : tensor<?x20xf32>, tensor<20x20xf32>) outs(%old : tensor<?x20xf32>) -> tensor<?x20xf32>
    %1 = tensor.insert_slice %0 into %all[%i, 0] [%n, 20] [1, 1] : tensor<?x20xf32> into !m
    scf.yield %1 : !m
  }
  return %r : !m
}

func.func @parallel_tiles(%x: !m, %start: !m) -> !m {
  %r = scf.forall (%i, %j) = (0, 0) to (6, 20) step (3, 10) shared_outs(%all = %start) -> !m {
    %part = tensor.extract_slice %x[%i, %j] [3, 5] [1, 1] : !m to tensor<3x5xf32>
    %0 = math.exp %part : tensor<3x5xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %0 into %all[%i, %j] [3, 5] [1, 2] : tensor<3x5xf32> into !m
    }
  }
  return %r : !m
}

func.func @branches_and_loops(%x: !m, %choice: tensor<i64>) -> (!m, !m, !m) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %read = tensor.extract %choice[] : tensor<i64>
  %odd = arith.trunci %read : i64 to i1
  %0 = scf.if %odd -> !m {
    %a = arith.negf %x : !m
    scf.yield %a : !m
  } else {
    scf.yield %x : !m
  }
  %case = arith.index_castui %odd : i1 to index
  %1 = scf.index_switch %case -> !m
  case 0 {
    %a = arith.mulf %x, %x : !m
    scf.yield %a : !m
  }
  default {
    %a = arith.addf %x, %x : !m
    scf.yield %a : !m
  }
  %2:2 = scf.while (%n = %c0, %v = %x) : (i32, !m) -> (!m, i32) {
    %a = math.sin %v : !m
    %more = arith.cmpi slt, %n, %c3 : i32
    scf.condition(%more) %a, %n : !m, i32
  } do {
  ^bb0(%v: !m, %n: i32):
    %next = arith.addi %n, %c1 : i32
    %a = arith.addf %v, %x : !m
    scf.yield %next, %a : i32, !m
  }
  return %0, %1, %2#0 : !m, !m, !m
}

func.func @unsigned_and_wrapping(%x: tensor<i64>) -> (tensor<8xi64>, tensor<3xi64>) {
  %three = arith.constant 3 : i64
  %seven = arith.constant 7 : i64
  %large = arith.constant 9223372036854775000 : i64
  %thousand = arith.constant 1000 : i64
  %0 = tensor.generate {
  ^bb0(%i: index):
    %wide = arith.index_cast %i : index to i64
    %shifted = arith.subi %wide, %three : i64
    %rest = arith.remui %shifted, %seven : i64
    tensor.yield %rest : i64
  } : tensor<8xi64>
  %read = tensor.extract %x[] : tensor<i64>
  %huge = arith.ori %read, %large : i64
  %wrapped = arith.muli %huge, %thousand : i64
  %back = arith.floordivsi %wrapped, %thousand : i64
  %negative = arith.subi %read, %thousand : i64
  %quotient = arith.divui %negative, %seven : i64
  %1 = tensor.from_elements %wrapped, %back, %quotient : tensor<3xi64>
  return %0, %1 : tensor<8xi64>, tensor<3xi64>
}

// The inner loop and its inserts update the outer loop's state in place, unless it is read later.
func.func @nested_updates(%x: !m, %y: !m) -> (!m, !m) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c6 = arith.constant 6 : index
  %c10 = arith.constant 10 : index
  %c20 = arith.constant 20 : index
  %0:2 = scf.for %i = %c0 to %c6 step %c1 iter_args(%a = %x, %b = %y) -> (!m, !m) {
    %row = scf.for %j = %c0 to %c20 step %c10 iter_args(%state = %a) -> !m {
      %part = tensor.extract_slice %state[%i, %j] [1, 5] [1, 1] : !m to tensor<5xf32>
      %twice = arith.addf %part, %part : tensor<5xf32>
      %first = tensor.insert_slice %twice into %state[%i, %j] [1, 5] [1, 1] : tensor<5xf32> into !m
      %second = tensor.insert_slice %part into %first[0, 15] [1, 5] [1, 1] : tensor<5xf32> into !m
      scf.yield %second : !m
    }
    %corner = tensor.extract_slice %row[0, 0] [1, 5] [1, 1] : !m to tensor<5xf32>
    %changed = tensor.insert_slice %corner into %b[%i, 0] [1, 5] [1, 1] : tensor<5xf32> into !m
    %difference = arith.subf %changed, %b : !m
    scf.yield %difference, %row : !m, !m
  }
  return %0#0, %0#1 : !m, !m
}

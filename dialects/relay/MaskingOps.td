// Ops that replace some of a tensor's elements, which they choose by position.

include "Base.td"

def Relay_TriluOp : Relay_Operator<"trilu", Elemwise, "inferTrilu">, Relay_Composite {
  let summary = "The triangle of each matrix from the diagonal `k` up, or down; the rest is 0";
  let description = [{
    1. The data has at least two axes.
    2. `k` has one element.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_IntegerTensor:$k, Relay_Bool<"true">:$upper);
  let example = "%x, %k : (tensor<2x11x12xf32>, tensor<i32>) -> tensor<2x11x12xf32>";
}

def Relay_MatrixSetDiagOp :
    Relay_Operator<"matrix_set_diag", Injective, "inferMatrixSetDiag">, Relay_Composite {
  let summary = "Replaces the diagonals from `k1` to `k2` of each matrix";
  let description = [{
    `diagonal` has a row for each, from `k2` down. One that is shorter than the longest is at the
    end of its row if the flag for its side is set, and otherwise at the start.

    1. The data has at least two axes, and the operands have one element type.
    2. `k1` is at most `k2`, and the matrices have both.
    3. `diagonal` is `[..., k2 - k1 + 1, longest]`, without the axis of rows if there is only one.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_Tensor:$diagonal, Relay_Int<0>:$k1, Relay_Int<0>:$k2,
    Relay_Bool<"true">:$super_diag_right_align, Relay_Bool<"false">:$sub_diag_right_align);
  let example = "%x, %d {k1 = -1, k2 = 1} : (tensor<2x4x5xf32>, tensor<2x3x4xf32>) -> tensor<2x4x5xf32>";
}

def Relay_SequenceMaskOp :
    Relay_Operator<"sequence_mask", Injective, "inferSequenceMask">, Relay_Composite {
  let summary = "Fills each sequence with `mask_value`, from its length on";
  let description = [{
    1. `axis`, that of time, is 0 or 1. The other of those two is the batch.
    2. `valid_length` has an element for each sequence.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_NumberTensor:$valid_length, Relay_Float<"0.0">:$mask_value,
    Relay_Int<0>:$axis);
  let example = "%x, %lengths : (tensor<9x4x3xf32>, tensor<4xi32>) -> tensor<9x4x3xf32>";
}

def Relay_StridedSetOp :
    Relay_Operator<"strided_set", Injective, "inferStridedSet">, Relay_Composite {
  let summary = "Replaces the slice that `dyn.strided_slice` would read";
  let description = [{
    It is an error at run time if `v` is smaller than the slice.

    1. The data and `v` have one rank and one element type.
    2. The bounds are vectors of known lengths, at most the rank.
  }];
  let arguments = (ins
    Relay_Tensor:$data, Relay_Tensor:$v, Relay_IntegerTensor:$begin, Relay_IntegerTensor:$end,
    Relay_IntegerTensor:$strides);
  let example = [{
    %x, %v, %begin, %end, %strides
      : (tensor<12x3xf32>, tensor<12x3xf32>, tensor<1xui8>, tensor<0xi32>, tensor<0xi32>)
      -> tensor<12x3xf32>
  }];
}

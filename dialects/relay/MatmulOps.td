// Matrix products. Both operands are converted to `out_dtype`, by default the first's.

include "Base.td"

def Relay_DenseOp : Relay_Operator<"nn.dense", OutElemwiseFusable, "inferDense"> {
  let summary = "data times the transposed weight";
  let description = [{
    `[..., k]` with `[units, k]` gives `[..., units]`.

    1. The weight is a matrix, and the data has at least one axis.
    2. They agree on `k`.
    3. `units`, where given, is the weight's.
  }];
  let arguments = (ins
    Relay_NumberTensor:$data,
    Relay_NumberTensor:$weight,
    OptionalAttr<I64Attr>:$units,
    Relay_String<"">:$out_dtype);
  let example = "%x, %w : (tensor<7x5xf32>, tensor<19x5xf32>) -> tensor<7x19xf32>";
}

def Relay_MatmulOp : Relay_Operator<"nn.matmul", OutElemwiseFusable, "inferMatmul"> {
  let summary = "A matrix product";
  let description = [{
    `[..., m, k]` with `[k, n]` gives `[..., m, n]`. A transpose swaps the last two axes.

    1. `tensor_b` is a matrix. `tensor_a` has at least one axis, or two if transposed.
    2. They agree on `k`.
    3. `units`, where given, is `n`.
  }];
  let arguments = (ins
    Relay_NumberTensor:$tensor_a,
    Relay_NumberTensor:$tensor_b,
    OptionalAttr<I64Attr>:$units,
    Relay_String<"">:$out_dtype,
    Relay_Bool<"false">:$transpose_a,
    Relay_Bool<"false">:$transpose_b);
  let example = "%a, %b : (tensor<7x5xf32>, tensor<5x19xf32>) -> tensor<7x19xf32>";
}

def Relay_BatchMatmulOp :
    Relay_Operator<"nn.batch_matmul", OutElemwiseFusable, "inferBatchMatmul"> {
  let summary = "A batch of matrix products";
  let description = [{
    By default, `[b, m, k]` with `[b, n, k]` gives `[b, m, n]`.

    1. Both operands have rank 3.
    2. They agree on `k`.
    3. They agree on `b`, unless one has a batch of 1.
  }];
  let arguments = (ins
    Relay_NumberTensor:$tensor_a,
    Relay_NumberTensor:$tensor_b,
    Relay_String<"">:$out_dtype,
    Relay_Bool<"false">:$transpose_a,
    Relay_Bool<"true">:$transpose_b);
  let example = "%a, %b : (tensor<2x7x5xf32>, tensor<2x19x5xf32>) -> tensor<2x7x19xf32>";
}

def Relay_BlockDenseOp : Relay_Operator<"nn.block_dense", OutElemwiseFusable, "inferBlockDense"> {
  let summary = "data times a transposed weight that is quantized in blocks";
  let description = [{
    `[..., k]` with `[units, blocks, bytes]` gives `[..., units]`. A byte holds one code of 8 bits,
    or two of 4 with the low half first. A weight is `(code - zero_point) * scale`, with those of
    its block, and is worked out in float32 at least.

    With `quantize_data`, each block of a row of the data is first rounded to multiples of its
    largest magnitude over 127, so that a back end may multiply integers. A block that is not finite
    makes its whole row NaN.

    1. `bits` is 4 or 8, and a row of the weight holds `k` codes.
    2. `scales` has the shape `[units, blocks]`, to which `zero_points` broadcasts.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data,
    Relay_TensorOf<[UI8], "bytes">:$weight,
    Relay_FloatTensor:$scales,
    Relay_NumberTensor:$zero_points,
    Relay_Int<4>:$bits,
    Relay_Bool<"false">:$quantize_data);
  let example = [{
    %x, %w, %scales, %zero
      : (tensor<7x32xf32>, tensor<19x2x8xui8>, tensor<19x2xf32>, tensor<ui8>) -> tensor<7x19xf32>
  }];
}

def Relay_EinsumOp : Relay_Operator<"einsum", Opaque, "inferEinsum">, Relay_Composite {
  let summary = "A sum of products, in the notation of NumPy's `einsum`";
  let description = [{
    1. The tensors are numbers of one element type, and `equation` has a term for each.
    2. A term has a letter for each axis, except those that one `...` stands for.
    3. The extents of a letter broadcast together, and are equal within a term.
    4. The result's letters are distinct, and are among the terms'.
  }];
  let arguments = (ins Relay_TensorTuple:$data, StrAttr:$equation);
  let example = [{
    %t {equation = "bij,jk->kbi"} : (tuple<tensor<2x3x4xf32>, tensor<4x5xf32>>) -> tensor<5x2x3xf32>
  }];
}

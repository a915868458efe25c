// Attention, as one op, so that a kernel need never store all its scores.

include "Base.td"

def Relay_AttentionOp : Relay_Operator<"nn.attention", OutElemwiseFusable, "inferAttention"> {
  let summary = "softmax(scale * query @ transposed key, after the masks) @ value";
  let description = [{
    `[b, h, m, d]`, `[b, h, n, d]` and `[b, h, n, e]` give `[b, h, m, e]`. The masks apply to
    the scores in order. One of floats is added. One of bools puts `fill` wherever it is false.
    With `zero_nans`, a weight that is NaN, as when a whole row is masked, counts as 0.
    A positive `softcap` makes each score `softcap * tanh(score / softcap)`, before the masks.

    1. `query`, `key` and `value` have rank 4, one element type, and extents that agree.
    2. Each mask has bools or that element type, and broadcasts to `[b, h, m, n]`.
  }];
  let arguments = (ins
    Relay_FloatTensor:$query,
    Relay_FloatTensor:$key,
    Relay_FloatTensor:$value,
    Variadic<Relay_Tensor>:$masks,
    Relay_Float<"1.0">:$scale,
    Relay_Float<"0.0">:$fill,
    Relay_Bool<"false">:$zero_nans,
    Relay_Float<"0.0">:$softcap);
  let example = [{
    %q, %k, %v, %mask {scale = 0.5}
      : (tensor<1x2x5x4xf32>, tensor<1x2x7x4xf32>, tensor<1x2x7x3xf32>, tensor<5x7xf32>)
      -> tensor<1x2x5x3xf32>
  }];
}

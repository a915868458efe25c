// Softmax, the norms and dropout.

include "Base.td"

class Relay_Softmax<string mnemonic, string summary_> :
    Relay_Operator<mnemonic, OutElemwiseFusable, "inferAlongAxis"> {
  let summary = summary_;
  let description = [{
    The row's maximum is subtracted first, so nothing overflows and `-inf` masks an element
    exactly. A row gives NaN if it holds NaN or `inf`, or nothing but `-inf`.

    1. `axis` is between `-rank` and `rank - 1`.
  }];
  let arguments = (ins Relay_FloatTensor:$data, Relay_Int<-1>:$axis);
  let example = "%x : (tensor<3x21xf32>) -> tensor<3x21xf32>";
}

def Relay_SoftmaxOp : Relay_Softmax<"nn.softmax", "exp(x) / sum(exp(x)) along one axis">;
def Relay_LogSoftmaxOp : Relay_Softmax<"nn.log_softmax", "x - log(sum(exp(x))) along one axis">;
def Relay_FastSoftmaxOp :
    Relay_Softmax<"nn.fast_softmax", "`nn.softmax`, whose `exp` is a polynomial already">,
    Relay_Composite;

class Relay_Norm<string mnemonic, Relay_Pattern pattern, string rule, int axis, dag extra = (ins)> :
    Relay_Operator<mnemonic, pattern, rule> {
  let arguments = !con(
    (ins Relay_FloatTensor:$data, Relay_FloatTensor:$gamma, Relay_FloatTensor:$beta),
    extra,
    (ins Relay_Int<axis>:$axis, Relay_Float<"1e-5">:$epsilon, Relay_Bool<"true">:$center,
         Relay_Bool<"true">:$scale));
  string common = [{
    The result is `(x - mean) / sqrt(variance + epsilon) * gamma + beta`. `scale = false` leaves
    out `gamma`, and `center = false` leaves out `beta`.

    1. The operands have one element type.
    2. Each vector has the shape `[extent of axis]`.
  }];
  let example = "%x, %gamma, %beta : (tensor<2x4x4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<2x4x4xf32>";
}

def Relay_BatchNormOp :
    Relay_Norm<"nn.batch_norm", OutElemwiseFusable, "inferBatchNorm", 1,
               (ins Relay_FloatTensor:$moving_mean, Relay_FloatTensor:$moving_var)> {
  let summary = "Normalises each channel by a given mean and variance";
  let description = [{
    Gives a tuple of the result, `moving_mean` and `moving_var`.}] # common;
  let example = [{
    %x, %gamma, %beta, %mean, %var
      : (tensor<2x3x5xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>, tensor<3xf32>)
      -> tuple<tensor<2x3x5xf32>, tensor<3xf32>, tensor<3xf32>>
  }];
}

def Relay_LayerNormOp : Relay_Norm<"nn.layer_norm", Opaque, "inferAlongAxis", -1> {
  let summary = "Normalises along one axis";
  let description = [{
    The mean and the variance are taken along `axis`, one after the other.}] # common;
}

def Relay_InstanceNormOp : Relay_Norm<"nn.instance_norm", Opaque, "inferAlongAxis", 1> {
  let summary = "Normalises each channel of each sample";
  let description = [{
    The mean and the variance are taken over all axes but the first and `axis`.}] # common;
}

def Relay_GroupNormOp :
    Relay_Norm<"nn.group_norm", Opaque, "inferGroupNorm", 1, (ins I64Attr:$num_groups)> {
  let summary = "Normalises each group of channels";
  let description = [{
    The mean and the variance are taken over a group's part of `axis` and all later axes.}]
    # common # [{  3. `num_groups` is positive, and divides that extent.
  }];
  let example = [{
    %x, %gamma, %beta {num_groups = 2}
      : (tensor<2x6x5xf32>, tensor<6xf32>, tensor<6xf32>) -> tensor<2x6x5xf32>
  }];
}

def Relay_RmsNormOp : Relay_Operator<"nn.rms_norm", Opaque, "inferAlongAxis"> {
  let summary = "x / sqrt(mean(x * x) + epsilon) * gamma along one axis";
  let description = [{
    1. The operands have one element type.
    2. `gamma` has the shape `[extent of axis]`.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_FloatTensor:$gamma, Relay_Int<-1>:$axis,
    Relay_Float<"1e-5">:$epsilon);
  let example = "%x, %gamma : (tensor<3x21xf32>, tensor<21xf32>) -> tensor<3x21xf32>";
}

def Relay_L2NormalizeOp : Relay_Operator<"nn.l2_normalize", Opaque, "inferL2Normalize"> {
  let summary = "x / sqrt(max(sum(x * x), eps)) over the given axes, or over all";
  let description = [{
    1. `axis` names no axis twice.
  }];
  let arguments = (ins Relay_FloatTensor:$data, F64Attr:$eps, OptionalAttr<I64ArrayAttr>:$axis);
  let example = "%x {eps = 1.0e-6, axis = [1]} : (tensor<3x21xf32>) -> tensor<3x21xf32>";
}

def Relay_DropoutOp : Relay_Operator<"nn.dropout", Opaque, "inferDropout", /*traits=*/[]> {
  let summary = "Dropout, which drops nothing in inference";
  let description = [{
    Gives a tuple of the data and a mask of ones. The op counts as stateful, so it is neither
    folded nor merged with its like.
  }];
  let arguments = (ins Relay_Tensor:$data, Relay_Float<"0.5">:$rate);
  let example = "%x : (tensor<3x5xf32>) -> tuple<tensor<3x5xf32>, tensor<3x5xf32>>";
}

def Relay_LRNOp : Relay_Operator<"nn.lrn", Opaque, "inferLRN">, Relay_Composite {
  let summary = "Local response normalization: x / (bias + alpha * mean(x^2))^beta";
  let description = [{
    The mean is over a centred window of `size` along `axis`, which is padded with zeros. As in
    ONNX, a window of an even size has one more element after its centre than before.

    1. `axis` is between `-rank` and `rank - 1`.
    2. `size` is positive.
  }];
  let arguments = (ins
    Relay_FloatTensor:$data, Relay_Int<5>:$size, Relay_Int<1>:$axis, Relay_Float<"2.0">:$bias,
    Relay_Float<"1e-5">:$alpha, Relay_Float<"0.75">:$beta);
  let example = "%x {alpha = 0.5} : (tensor<2x7x3x4xf32>) -> tensor<2x7x3x4xf32>";
}

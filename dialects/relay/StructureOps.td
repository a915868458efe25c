// Constants, tuples and fused groups: what holds a graph together.

include "Base.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"

def Relay_ConstantOp :
    Relay_Op<"constant", Opaque, [ConstantLike, Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor known at compile time";
  let description = [{
    Small values print inline. Weights are `dense_resource` blobs, which can be
    read without a copy and freed.

    1. `value` is a `dense` attribute, or a `dense_resource` of its type's size.
  }];
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Relay_Tensor:$result);
  let assemblyFormat = "attr-dict $value";
  let hasVerifier = 1;
  let hasFolder = 1;
  let example = "dense<[1.0, 2.5]> : tensor<2xf32>";
}

def Relay_TupleOp : Relay_Operator<"tuple", TuplePattern, "inferTuple"> {
  let summary = "Groups values";
  let arguments = (ins Variadic<AnyType>:$fields);
  let example = "%a, %b : (tensor<2xf32>, tensor<i32>) -> tuple<tensor<2xf32>, tensor<i32>>";
}

def Relay_TupleGetItemOp : Relay_Operator<"tuple_get_item", Injective, "inferItem"> {
  let summary = "One field of a tuple";
  let description = [{
    1. `index` is at least 0, and less than the number of fields.
  }];
  let arguments = (ins AnyTuple:$tuple_value, I64Attr:$index);
  let example = "%t {index = 1} : (tuple<tensor<2xf32>, tensor<i32>>) -> tensor<i32>";
  let hasCanonicalizeMethod = 1;
}

def Relay_FusedOp : Relay_Op<"fused", Opaque, [IsolatedFromAbove, RecursiveMemoryEffects]> {
  let summary = "A group of ops that compile together";
  let description = [{
    Relay's call of a `Primitive` function. Graph passes leave the body alone.

    1. The block's arguments have the operands' types.
    2. The block ends in a `relay.yield` of the result's type.
  }];
  let arguments = (ins Variadic<AnyType>:$inputs);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $inputs attr-dict `:` functional-type($inputs, $result) $body
  }];
  let hasRegionVerifier = 1;
  let example = [{
    %x : (tensor<4xf32>) -> tensor<4xf32> {
    ^bb0(%p0: tensor<4xf32>):
      %1 = relay.nn.relu %p0 : (tensor<4xf32>) -> tensor<4xf32>
      relay.yield %1 : tensor<4xf32>
    }
  }];
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration =
      Relay_Marks<["origin", "parameter_names", "reshape_only", "shared"]>.declaration;
}

def Relay_YieldOp : Relay_Op<"yield", Opaque, [Pure, ReturnLike, Terminator]> {
  let summary = "The result of a region";
  let arguments = (ins AnyType:$value);
  let results = (outs);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

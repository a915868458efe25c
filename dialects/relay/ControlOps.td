// Branches and loops. Their regions may use outer values.

include "Base.td"
include "Types.td"

def Relay_IfOp : Relay_Op<"if", Opaque, [RecursiveMemoryEffects]> {
  let summary = "Runs one of two regions";
  let description = [{
    1. The condition is a bool of rank 0.
    2. Neither region has arguments.
    3. Each ends in a `relay.yield` of a type that is compatible with the result's: the
       same, but that an extent may be `?` on either side.
  }];
  let arguments = (ins Relay_BoolTensor:$condition);
  let regions = (region SizedRegion<1>:$true_branch, SizedRegion<1>:$false_branch);
  let assemblyFormat = [{
    $condition attr-dict `:` functional-type($condition, $result) $true_branch `else` $false_branch
  }];
  let hasRegionVerifier = 1;
  let example = [{
    %c : (tensor<i1>) -> tensor<f32> {
      %1 = relay.constant dense<1.0> : tensor<f32>
      relay.yield %1 : tensor<f32>
    } else {
      %2 = relay.constant dense<2.0> : tensor<f32>
      relay.yield %2 : tensor<f32>
    }
  }];
  let hasCanonicalizeMethod = 1;
}

def Relay_WhileOp : Relay_Op<"while", Opaque, [RecursiveMemoryEffects]> {
  let summary = "Updates a state for as long as a condition holds";
  let description = [{
    The first region tests the state, and the second gives the next one. The result is the
    first state that fails the test. Several values make one state as a tuple.

    1. Each region has one argument, of the result's type.
    2. The first ends in a `relay.yield` of a bool of rank 0.
    3. `initial`, and what the second yields, are compatible with the result's type.
  }];
  let arguments = (ins AnyType:$initial);
  let regions = (region SizedRegion<1>:$condition, SizedRegion<1>:$body);
  let assemblyFormat = [{
    $initial attr-dict `:` functional-type($initial, $result) $condition `do` $body
  }];
  let hasRegionVerifier = 1;
  let example = [{
    %x : (tensor<i32>) -> tensor<i32> {
    ^bb0(%i: tensor<i32>):
      %1 = relay.constant dense<12> : tensor<i32>
      %2 = relay.less %i, %1 : (tensor<i32>, tensor<i32>) -> tensor<i1>
      relay.yield %2 : tensor<i1>
    } do {
    ^bb0(%i: tensor<i32>):
      %3 = relay.constant dense<5> : tensor<i32>
      %4 = relay.add %i, %3 : (tensor<i32>, tensor<i32>) -> tensor<i32>
      relay.yield %4 : tensor<i32>
    }
  }];
}

//===----------------------------------------------------------------------===//
// The functional language. Global functions are `func.func`, called by `func.call`
// and passed around by `func.constant`.
//===----------------------------------------------------------------------===//

def Relay_VarOp : Relay_Op<"var", Opaque, [Pure]> {
  let summary = "The variable of a let; it equals its operand";
  let description = [{
    `let x = v; body` is `%x = relay.var %v`, then the ops of `body`, then
    `relay.let %x, %body`. A region for each let would nest as deep as the program is long.

    1. The result's type is compatible with the operand's.
  }];
  let arguments = (ins AnyType:$value, StrAttr:$name_hint);
  let hasVerifier = 1;
  let extraClassDeclaration = Relay_Marks<["origin"]>.declaration;
}

def Relay_LetOp : Relay_Op<"let", Opaque, [Pure, AllTypesMatch<["body", "result"]>]> {
  let summary = "Ends the scope of a `relay.var`; it equals `body`";
  let description = [{
    It keeps the variable's value in the program, even if nothing else uses it.
  }];
  let arguments = (ins AnyType:$variable, AnyType:$body);
}

def Relay_FunctionOp : Relay_Op<"function", Opaque, [Pure]> {
  let summary = "A function as a value; it may use outer values";
  let description = [{
    Relay's function attributes, such as `Composite`, are stored with the prefix `relay.`.

    1. The type has one result.
    2. The block's arguments are the parameters, followed by the function itself if it is
       `recursive`.
    3. The block ends in a `relay.yield` of a type that is compatible with the result.
    4. A generic function has `type_params`, the body's names for the variables of its type.
  }];
  let arguments = (ins Relay_Bool<"false">:$recursive, OptionalAttr<TypeArrayAttr>:$type_params);
  let results = (outs AnyTypeOf<[FunctionType, RelayTy_Forall]>:$result);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict `:` type($result) $body";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = Relay_Marks<["origin", "parameter_names"]>.declaration;
}

def Relay_CallOp : Relay_Op<"call", Opaque, []> {
  let summary = "Calls a function value";
  let description = [{
    1. The arguments and the result are compatible with the callee's type.
  }];
  let arguments = (ins FunctionType:$callee, Variadic<AnyType>:$args);
  let hasVerifier = 1;
}

def Relay_CoerceOp : Relay_Op<"coerce", Opaque, [Pure]> {
  let summary = "The operand, with extents of its type forgotten or filled in";
  let description = [{
    `func.call`, `func.return` and `relay.fused` need equal types, where Relay lets `?` stand
    for any extent.

    1. The result's type is compatible with the operand's.
  }];
  let arguments = (ins AnyType:$value);
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Relay_InstantiateOp : Relay_Op<"instantiate", Opaque, [Pure]> {
  let summary = "A generic function, for some types";
  let description = [{
    1. The result has the operand's type, with `type_args` in place of its variables.
  }];
  let arguments = (ins RelayTy_Forall:$generic, TypeArrayAttr:$type_args);
  let results = (outs FunctionType:$result);
  let hasVerifier = 1;
}

def Relay_GeneralizeOp : Relay_Op<"generalize", Opaque, [Pure]> {
  let summary = "A generic global function as a value";
  let description = [{
    A generic `func.func` lists its type variables in the attribute `type_params`. Its
    `func.constant` has them free, and this op binds them.

    1. The operand has the result's type, with `type_params` in place of its variables.
  }];
  let arguments = (ins FunctionType:$function, TypeArrayAttr:$type_params);
  let results = (outs RelayTy_Forall:$result);
  let hasVerifier = 1;
}

//===----------------------------------------------------------------------===//
// Refs. As in Relay, an op runs only if its result is used, if only by a `relay.var`.
//===----------------------------------------------------------------------===//

class Relay_RefOp<string mnemonic, MemoryEffect effect> :
    Relay_Op<"ref_" # mnemonic, Opaque, [MemoryEffects<[effect]>]> {
  let hasVerifier = 1;
}

def Relay_RefCreateOp : Relay_RefOp<"create", MemAlloc> {
  let summary = "A new cell that holds `value`";
  let description = [{
    1. `value` is compatible with what the result holds.
  }];
  let arguments = (ins AnyType:$value);
  let results = (outs RelayTy_Ref:$result);
}

def Relay_RefReadOp : Relay_RefOp<"read", MemRead> {
  let summary = "What a cell holds now";
  let description = [{
    1. The result is compatible with what the cell holds.
  }];
  let arguments = (ins RelayTy_Ref:$ref);
}

def Relay_RefWriteOp : Relay_RefOp<"write", MemWrite> {
  let summary = "Puts `value` in a cell";
  let description = [{
    1. `value` is compatible with what the cell holds.
    2. The result is the empty tuple.
  }];
  let arguments = (ins RelayTy_Ref:$ref, AnyType:$value);
}

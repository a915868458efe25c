// Algebraic data types: their definitions, their values, and matching on them.

include "Base.td"
include "Types.td"

def Relay_DataTypeOp : Relay_Op<"data_type", Opaque, [HasParent<"::mlir::ModuleOp">]> {
  let summary = "Defines an algebraic data type";
  let description = [{
    The type is `!relay_ty.data<type_name, arguments...>`. Types have names of their own, apart
    from those of functions. A definition may mention itself, and later ones.

    1. No other definition in the module has the same `type_name`.
    2. `type_params` are type variables.
    3. `constructors` are distinct names, and none is empty.
    4. `fields` has a tuple for each constructor: the types of its fields.
  }];
  let arguments = (ins StrAttr:$type_name, TypeArrayAttr:$type_params,
                       StrArrayAttr:$constructors, TypeArrayAttr:$fields);
  let results = (outs);
  let assemblyFormat = "$type_name $type_params attr-dict";
  let hasVerifier = 1;
}

def Relay_ConstructOp : Relay_Op<"construct", Opaque, [Pure]> {
  let summary = "A value of a data type";
  let description = [{
    1. The module defines the result's type, with that many arguments and with this `constructor`.
    2. The operands are compatible with the constructor's fields.
  }];
  let arguments = (ins Variadic<AnyType>:$fields, StrAttr:$constructor);
  let results = (outs RelayTy_Data:$result);
  let assemblyFormat = [{
    $constructor `(` $fields `)` attr-dict `:` functional-type($fields, $result)
  }];
  let hasVerifier = 1;
}

def Relay_ConstructorOp : Relay_Op<"constructor", Opaque, [Pure]> {
  let summary = "A constructor as a function value";
  let description = [{
    1. The function, which may be generic, has the type of a valid `relay.construct`.
  }];
  let arguments = (ins StrAttr:$constructor);
  let results = (outs AnyTypeOf<[FunctionType, RelayTy_Forall]>:$result);
  let assemblyFormat = "$constructor attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Relay_MatchOp : Relay_Op<"match", Opaque, [RecursiveMemoryEffects]> {
  let summary = "Runs the first region whose pattern fits a value";
  let description = [{
    A pattern is `unit`, which fits anything; a variable's name, which also binds it; an array
    of patterns, for a tuple; or a constructor with patterns for its fields, as in
    `{Cons = ["head", unit]}`. A value that fits none is an error at run time. `complete` asks
    Relay's type inference to prove that there is no such value.

    1. There is a region for each pattern.
    2. Each pattern suits the operand's type.
    3. A region's arguments are compatible with its pattern's variables, from left to right.
    4. Each region ends in a `relay.yield` of a type that is compatible with the result's.
  }];
  let arguments = (ins AnyType:$data, ArrayAttr:$patterns, Relay_Bool<"true">:$complete);
  let regions = (region VariadicRegion<SizedRegion<1>>:$clauses);
  let assemblyFormat = [{
    $data $patterns attr-dict `:` functional-type($data, $result) `with` $clauses
  }];
  let hasRegionVerifier = 1;
  let extraClassDeclaration = Relay_Marks<["origin"]>.declaration;
}

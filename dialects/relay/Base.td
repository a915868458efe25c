// The dialect, and the types, attributes and op classes that every family uses.

#ifndef BATON_RELAY_BASE
#define BATON_RELAY_BASE

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Relay_Dialect : Dialect {
  let name = "relay";
  let cppNamespace = "::baton::relay";
  let summary = "Deep-learning graphs, with Relay's operator names and attributes";
  let hasConstantMaterializer = 1;
  let extraClassDeclaration = [{
  private:
    // Each family registers its ops in its own file, which keeps builds short.
    #define RELAY_FAMILY(Family) void register##Family();
    #include "Families.inc"
  }];
}

//===----------------------------------------------------------------------===//
// Types. Signed integers are signless, as in the rest of MLIR; bool is i1.
//===----------------------------------------------------------------------===//

defvar Relay_Floats = [F16, BF16, F32, F64];
defvar Relay_Integers = [I8, I16, I32, I64, UI8, UI16, UI32, UI64];

// Left to itself, ODS would list every element type in each diagnostic.
class Relay_TensorOf<list<Type> elements, string what> : RankedTensorOf<elements> {
  let summary = "ranked tensor of " # what;
}

def Relay_Tensor : Relay_TensorOf<Relay_Floats # Relay_Integers # [I1], "floats, integers or bools">;
def Relay_NumberTensor : Relay_TensorOf<Relay_Floats # Relay_Integers, "floats or integers">;
def Relay_FloatTensor : Relay_TensorOf<Relay_Floats, "floats">;
def Relay_IntegerTensor : Relay_TensorOf<Relay_Integers, "integers">;
def Relay_BitTensor : Relay_TensorOf<Relay_Integers # [I1], "integers or bools">;
def Relay_BoolTensor : Relay_TensorOf<[I1], "bools">;
def Relay_TensorTuple : TupleOf<[Relay_Tensor]> { let summary = "tuple of ranked tensors"; }

//===----------------------------------------------------------------------===//
// Attributes. Python converts them by `kind`.
//===----------------------------------------------------------------------===//

class Relay_Attr<string kind_, Attr base, string default> :
    DefaultValuedAttr<base, default> {
  string kind = kind_;
}

class Relay_Bool<string default> : Relay_Attr<"bool", BoolAttr, default>;
class Relay_Float<string default> : Relay_Attr<"float", F64Attr, default>;
class Relay_Int<int default> : Relay_Attr<"int", I64Attr, !cast<string>(default)>;
class Relay_Ints<list<int> default> :
    Relay_Attr<"ints", I64ArrayAttr, "{" # !interleave(default, ", ") # "}">;
class Relay_String<string default> : Relay_Attr<"string", StrAttr, "\"" # default # "\"">;

def Relay_IntLists : TypedArrayAttrBase<I64ArrayAttr, "array of 64-bit integer arrays">;

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

// What an op may fuse with. The numbers are Relay's `OpPattern`.
class Relay_Pattern<int value_> { int value = value_; }
def Elemwise : Relay_Pattern<0>;
def Broadcast : Relay_Pattern<1>;
def Injective : Relay_Pattern<2>;
def CommReduce : Relay_Pattern<3>;
def OutElemwiseFusable : Relay_Pattern<4>;
def TuplePattern : Relay_Pattern<7>;
def Opaque : Relay_Pattern<8>;

// Structural, so that a misspelt attribute is reported before the real one is missed.
def Relay_KnownAttributes : NativeOpTrait<"KnownAttributes">, StructuralOpTrait {
  let cppNamespace = "::baton::relay";
}

// Marks are attributes without a prefix that record how an op was written as an expression. They
// are no part of its meaning, so they are not among its arguments.
class Relay_Marks<list<string> names> {
  code declaration = "static ::llvm::SmallVector<::llvm::StringRef> getMarkNames() { return {\""
      # !interleave(names, "\", \"") # "\"}; }";
}

class Relay_Op<string mnemonic, Relay_Pattern pattern_, list<Trait> traits> :
    Op<Relay_Dialect, mnemonic, traits # [Relay_KnownAttributes]> {
  Relay_Pattern pattern = pattern_;
  // One use of the op, from its name on. The docs show it; tests parse, print and run it.
  string example = "";
  let results = (outs AnyType:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

// An op whose one result type follows from its operands and attributes. `rule` names a
// function `Type rule(Adaptor, Reject)` in the family's C++ file, which serves both
// inference and verification.
class Relay_Operator<string mnemonic, Relay_Pattern pattern, string rule,
                     list<Trait> traits = [Pure]> :
    Relay_Op<mnemonic, pattern, traits # [DeclareOpInterfaceMethods<InferTypeOpInterface>]> {
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    static bool isCompatibleReturnTypes(::mlir::TypeRange a, ::mlir::TypeRange b) {
      return areCompatible(a, b);
    }
  }];
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location> location,
        ::mlir::ValueRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      return inferResult<$cppClass>(}] # rule # [{, context, location, operands,
                                    attributes, properties, types);
    }
    ::llvm::LogicalResult $cppClass::verify() { return verifyResult(*this); }
  }];
}

// Marks an operator that is defined by a decomposition into others, in
// python/baton/ir/decompositions. It needs no meaning and no lowering of its own.
class Relay_Composite;

#endif // BATON_RELAY_BASE

// The contracts between the passes below the relay dialect.

#ifndef BATON_BATON
#define BATON_BATON

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Baton_Dialect : Dialect {
  let name = "baton";
  let cppNamespace = "::baton";
  let summary = "Kernels and procedures, and the attributes that describe kernels and plans";
  // Baton.cpp lists the attributes.
  let hasOperationAttrVerify = 1;
}

// These ops have no folder and no region interface, so upstream's passes may simplify what is
// inside one but cannot inline it. `relay-kernels-to-scf` gives that protection up.
class Baton_RegionOp<string mnemonic> :
    Op<Baton_Dialect, mnemonic, [RecursiveMemoryEffects, NoRegionArguments]> {
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "attr-dict-with-keyword (`->` type($results)^)? $body";
  let hasRegionVerifier = 1;
}

def Baton_KernelOp : Baton_RegionOp<"kernel"> {
  let summary = "Stages that a back end compiles together";
  let description = [{
    The results are the tensors that the body yields. `schedule` is the text of a module of the
    transform dialect, which then takes the place of the back end's templates.

    1. The body ends in a `baton.yield` of the results' types.
    2. It is not inside a kernel or a procedure.
  }];
  let arguments = (ins OptionalAttr<StrAttr>:$schedule);
  let results = (outs Variadic<AnyRankedTensor>:$results);
}

def Baton_ProcedureOp : Baton_RegionOp<"procedure"> {
  let summary = "A stage of explicit loops, such as a sort, a scan or a scatter";
  let description = [{
    The body allocates a buffer for each result, and fills them in an `scf.parallel`.
    A kernel's rules hold, and:

    3. The results are the body's `memref.alloc`s, in order, through `bufferization.to_tensor`.
    4. There is at most one `scf.parallel`. Without one, the body is a single job.
  }];
  let results = (outs Variadic<AnyRankedTensor>:$results);
}

def Baton_YieldOp :
    Op<Baton_Dialect, "yield", [Pure, Terminator, ParentOneOf<["KernelOp", "ProcedureOp"]>]> {
  let summary = "Gives the results of a kernel or a procedure";
  let arguments = (ins Variadic<AnyRankedTensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // BATON_BATON

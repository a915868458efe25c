#include "Dialect.h"
#include "Types.h"

#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/FoldInterfaces.h"
#include "mlir/Transforms/InliningUtils.h"

#include "Dialect.cpp.inc"

using namespace mlir;

namespace baton::relay {
namespace {

/// Relay ops mean the same in any function, so upstream's inliner may move all,
/// except out of a function that belongs to another compiler.
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *op, Region *, bool, IRMapping &) const final {
    Operation *parent = op->getParentOp();
    return !isa<SymbolOpInterface>(parent) ||
           !parent->hasAttr("relay.Compiler");
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

/// Folding leaves each constant in its region. Hoisted out of a
/// `relay.function`, it would make a closed function, such as a composite,
/// capture a value.
struct ConstantPlacement : DialectFoldInterface {
  using DialectFoldInterface::DialectFoldInterface;

  bool shouldMaterializeInto(Region *) const final { return true; }
};

} // namespace

void RelayDialect::initialize() {
#define RELAY_FAMILY(Family) register##Family();
#include "Families.inc"
  addInterfaces<ConstantPlacement, Inliner>();
  getContext()->loadDialect<RelayTyDialect>();
}

} // namespace baton::relay

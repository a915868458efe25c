#include "Dialect.h"
#include "Types.h"

#include "mlir/Transforms/InliningUtils.h"

#include "Dialect.cpp.inc"

using namespace mlir;

namespace baton::relay {
namespace {

/// Relay ops mean the same in any function, so upstream's inliner may move all.
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;

  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const final {
    return true;
  }
};

} // namespace

void RelayDialect::initialize() {
#define RELAY_FAMILY(Family) register##Family();
#include "Families.inc"
  addInterfaces<Inliner>();
  getContext()->loadDialect<RelayTyDialect>();
}

} // namespace baton::relay

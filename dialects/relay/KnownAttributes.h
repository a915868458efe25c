// Rejects misspelt attributes. MLIR accepts any extra attribute, so `axes` for
// `axis` would otherwise select the default axis in silence.

#ifndef BATON_RELAY_KNOWNATTRIBUTES_H
#define BATON_RELAY_KNOWNATTRIBUTES_H

#include "MLIRHeaders.h"

namespace baton::relay {

/// Each attribute of `op` is one that ODS lists, is one of `marks`, or has a
/// dialect's prefix.
mlir::LogicalResult
verifyKnownAttributes(mlir::Operation *op,
                      llvm::ArrayRef<llvm::StringRef> marks);

template <typename Op>
struct KnownAttributes : mlir::OpTrait::TraitBase<Op, KnownAttributes> {
  /// An op hides this function to allow marks. See `Relay_Marks` in Base.td.
  static llvm::SmallVector<llvm::StringRef> getMarkNames() { return {}; }

  static mlir::LogicalResult verifyTrait(mlir::Operation *op) {
    return verifyKnownAttributes(op, Op::getMarkNames());
  }
};

} // namespace baton::relay

#endif // BATON_RELAY_KNOWNATTRIBUTES_H

#ifndef BATON_RELAY_TYPES_H
#define BATON_RELAY_TYPES_H

#include "MLIRHeaders.h"

#include "TypesDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Types.h.inc"

namespace baton::relay {

/// `type` with each of the variables `params` replaced by its argument.
mlir::Type substitute(mlir::Type type, llvm::ArrayRef<mlir::Type> params,
                      llvm::ArrayRef<mlir::Type> arguments);

/// The function type that `generic` has for these type arguments. It is null if
/// their number is wrong.
mlir::FunctionType instantiate(ForallType generic, mlir::ArrayAttr arguments);

} // namespace baton::relay

#endif // BATON_RELAY_TYPES_H

#ifndef BATON_RELAY_TYPES_H
#define BATON_RELAY_TYPES_H

#include "MLIRHeaders.h"

#include "TypesDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Types.h.inc"

namespace baton::relay {

/// The function type that `generic` has for these type arguments. It is null if
/// their number is wrong.
mlir::FunctionType instantiate(ForallType generic, mlir::ArrayAttr arguments);

} // namespace baton::relay

#endif // BATON_RELAY_TYPES_H

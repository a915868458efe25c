#ifndef BATON_HOST_PASSFLAGS_H
#define BATON_HOST_PASSFLAGS_H

#include "mlir/Pass/PassRegistry.h"

namespace baton {

/// Lets mlir-opt's command line name a pass or pipeline that was registered
/// after start-up: as `--name`, and in `--mlir-print-ir-before` and `-after`.
/// In a host without those flags it does nothing.
void addPassFlags(const mlir::PassRegistryEntry &entry);

} // namespace baton

#endif // BATON_HOST_PASSFLAGS_H

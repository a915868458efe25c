// The parts of the Python module `baton._native`.

#ifndef BATON_HOST_NATIVE_H
#define BATON_HOST_NATIVE_H

#include "Casters.h"

#include "mlir/CAPI/IR.h"

namespace baton {

void definePassRegistry(pybind11::module_ &module);
void defineCodegen(pybind11::module_ &module);
void defineEditing(pybind11::module_ &module);
void defineReading(pybind11::module_ &module);
void defineHashing(pybind11::module_ &module);
void defineResources(pybind11::module_ &module);
void defineProcessors(pybind11::module_ &module);

/// Changes the location of `root`, and of every op and argument in it.
void replaceLocations(
    mlir::Operation *root,
    llvm::function_ref<mlir::Location(mlir::Location)> replacement);

} // namespace baton

#endif // BATON_HOST_NATIVE_H

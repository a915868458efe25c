// The parts of the Python module `baton._native`.

#ifndef BATON_HOST_NATIVE_H
#define BATON_HOST_NATIVE_H

#include "mlir/Bindings/Python/PybindAdaptors.h"
#include "mlir/CAPI/IR.h"

namespace baton {

void definePassRegistry(pybind11::module_ &module);
void defineCodegen(pybind11::module_ &module);
void defineEditing(pybind11::module_ &module);
void defineResources(pybind11::module_ &module);
void defineProcessors(pybind11::module_ &module);

} // namespace baton

#endif // BATON_HOST_NATIVE_H

// What rewriting needs and these bindings lack.

#include "Native.h"

#include "mlir/IR/Operation.h"

namespace py = pybind11;
using namespace mlir;

/// The ops in `root` whose names start with `prefix`, each before those in its
/// regions. The regions of ops named in `closed` are left out.
static std::vector<MlirOperation> findOps(MlirOperation root,
                                          const std::string &prefix,
                                          std::vector<std::string> closed) {
  std::vector<MlirOperation> found;
  unwrap(root)->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == unwrap(root))
      return WalkResult::advance();
    StringRef name = op->getName().getStringRef();
    if (name.starts_with(prefix))
      found.push_back(wrap(op));
    return llvm::is_contained(closed, name) ? WalkResult::skip()
                                            : WalkResult::advance();
  });
  return found;
}

/// Takes `op` out of the program and puts it at the end of `graveyard`'s block,
/// so that Python's handles to it stay valid.
static void bury(MlirOperation op, MlirOperation graveyard) {
  Block &block = unwrap(graveyard)->getRegion(0).front();
  unwrap(op)->walk([](Operation *each) { each->setOperands({}); });
  unwrap(op)->moveBefore(&block, block.end());
}

/// Replaces uses of `old` by `replacement`, but only inside `scope`.
static void replaceUsesIn(MlirValue old, MlirValue replacement,
                          MlirOperation scope) {
  unwrap(old).replaceUsesWithIf(unwrap(replacement), [&](OpOperand &use) {
    return unwrap(scope)->isAncestor(use.getOwner());
  });
}

/// Makes the bindings' `Module` call a `__del__`, which pybind11 never does.
static void enableModuleFinalizer(py::type moduleClass) {
  auto *type = reinterpret_cast<PyTypeObject *>(moduleClass.ptr());
  static destructor destroy = type->tp_dealloc;
  type->tp_dealloc = [](PyObject *self) {
    if (PyObject_CallFinalizerFromDealloc(self) == 0)
      destroy(self);
  };
}

void baton::defineEditing(py::module_ &module) {
  module.def("enable_module_finalizer", enableModuleFinalizer);
  module.def("find_ops", findOps);
  module.def("bury", bury);
  module.def("replace_uses_in", replaceUsesIn);
  module.def("is_inside", [](MlirOperation op, MlirOperation scope) {
    return unwrap(scope)->isAncestor(unwrap(op));
  });
  module.def("is_before", [](MlirOperation op, MlirOperation other) {
    return unwrap(op)->isBeforeInBlock(unwrap(other));
  });
  module.def("set_location", [](MlirOperation op, MlirLocation location) {
    unwrap(op)->setLoc(unwrap(location));
  });
  module.def("set_operands",
             [](MlirOperation op, std::vector<MlirValue> operands) {
               SmallVector<Value> values;
               for (MlirValue operand : operands)
                 values.push_back(unwrap(operand));
               unwrap(op)->setOperands(values);
             });
}

// What rewriting needs and these bindings lack.

#include "Native.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Operation.h"

namespace py = pybind11;
using namespace mlir;

/// Takes `op` out of the program and puts it at the end of `graveyard`'s block,
/// so that Python's handles to it stay valid. Gives the ops that thereby lose
/// the last use of a result.
static std::vector<MlirOperation> bury(MlirOperation op,
                                       MlirOperation graveyard) {
  SmallVector<Value> used;
  unwrap(op)->walk<WalkOrder::PreOrder>([&](Operation *each) {
    llvm::append_range(used, each->getOperands());
    each->setOperands({});
  });
  Block &block = unwrap(graveyard)->getRegion(0).front();
  unwrap(op)->moveBefore(&block, block.end());

  std::vector<MlirOperation> orphans;
  DenseSet<Operation *> seen;
  for (Value value : used) {
    Operation *owner = value.getDefiningOp();
    if (owner && value.use_empty() && !unwrap(op)->isAncestor(owner) &&
        seen.insert(owner).second)
      orphans.push_back(wrap(owner));
  }
  return orphans;
}

void baton::replaceLocations(Operation *root,
                             function_ref<Location(Location)> replacement) {
  root->walk([&](Operation *op) {
    op->setLoc(replacement(op->getLoc()));
    for (Region &region : op->getRegions())
      for (Block &block : region)
        for (BlockArgument argument : block.getArguments())
          argument.setLoc(replacement(argument.getLoc()));
  });
}

/// The locations of `root` and of the ops in it.
static SmallVector<LocationAttr> locationsIn(MlirOperation root) {
  SmallVector<LocationAttr> found;
  unwrap(root)->walk([&](Operation *op) { found.push_back(op->getLoc()); });
  return found;
}

/// `ops` were made from `original`. Appends copies of them to `block` for
/// `twin`, which has the same structure: they get its locations, and use the
/// second of each pair of `operands` for the first. Gives the copies'
/// `results`.
static std::vector<MlirValue>
copyForTwin(std::vector<MlirOperation> ops, MlirBlock block,
            MlirOperation original, MlirOperation twin,
            std::vector<std::pair<MlirValue, MlirValue>> operands,
            std::vector<MlirValue> results) {
  DenseMap<Attribute, LocationAttr> locations;
  for (auto [from, to] : llvm::zip(locationsIn(original), locationsIn(twin)))
    locations.try_emplace(from, to);
  IRMapping values;
  for (auto [from, to] : operands)
    values.map(unwrap(from), unwrap(to));
  for (MlirOperation op : ops) {
    Operation *copy = unwrap(op)->clone(values);
    unwrap(block)->push_back(copy);
    baton::replaceLocations(copy, [&](Location location) -> Location {
      LocationAttr found = locations.lookup(LocationAttr(location));
      return found ? Location(found) : location;
    });
  }
  for (MlirValue &result : results)
    result = wrap(values.lookupOrDefault(unwrap(result)));
  return results;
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
  module.def("bury", bury);
  module.def("copy_for_twin", copyForTwin);
  module.def("replace_uses_in", replaceUsesIn);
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

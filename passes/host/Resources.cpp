// Moves constants between MLIR and NumPy. The bindings cannot read a resource
// blob, and the blobs that they create can only be freed with the GIL held.

#include "Native.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/SetOperations.h"

namespace py = pybind11;
using namespace mlir;

static ArrayRef<char> bytesOf(const py::buffer_info &buffer) {
  return {static_cast<char *>(buffer.ptr), size_t(buffer.size)};
}

/// A resource that shares the memory of `bytes`, which must never change.
static MlirAttribute shareAsResource(MlirType type, const std::string &name,
                                     py::buffer bytes) {
  auto *buffer = new py::buffer_info(bytes.request());
  auto release = [buffer](void *, size_t, size_t) {
    py::gil_scoped_acquire gil;
    delete buffer;
  };
  AsmResourceBlob blob = UnmanagedAsmResourceBlob::allocateWithAlign(
      bytesOf(*buffer), alignof(std::max_align_t), release);
  return wrap(DenseResourceElementsAttr::get(cast<ShapedType>(unwrap(type)),
                                             name, std::move(blob)));
}

static MlirAttribute createDense(MlirType type, py::buffer bytes) {
  auto shaped = cast<ShapedType>(unwrap(type));
  py::buffer_info buffer = bytes.request();
  if (!shaped.getElementType().isInteger(1))
    return wrap(DenseElementsAttr::getFromRawBuffer(shaped, bytesOf(buffer)));
  SmallVector<bool> flags(bytesOf(buffer));
  return wrap(DenseElementsAttr::get(shaped, flags));
}

/// The bytes of a constant, one for each bool; a splat gives one element. They
/// belong to the context. None stands for an elided resource.
static py::object readElements(MlirAttribute attribute) {
  auto view = [](ArrayRef<char> data) -> py::object {
    if (data.empty())
      return py::bytes();
    return py::memoryview::from_memory(data.data(), data.size());
  };
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(unwrap(attribute))) {
    AsmResourceBlob *blob = resource.getRawHandle().getBlob();
    return blob ? view(blob->getData()) : py::none();
  }
  auto dense = dyn_cast<DenseIntOrFPElementsAttr>(unwrap(attribute));
  if (!dense)
    throw py::type_error("expected a dense or dense_resource attribute");
  if (!dense.getElementType().isInteger(1))
    return view(dense.getRawData());
  auto flags = dense.getValues<bool>();
  if (dense.isSplat())
    return py::bytes(std::string(1, flags[0]));
  return py::bytes(std::string(flags.begin(), flags.end()));
}

using Blobs = DenseSet<AsmResourceBlob *>;

/// The blobs that `root` and the ops in it mention. Nearly all are on ops that
/// have no operands, and it is much quicker to look only at those.
static Blobs blobsIn(MlirOperation root, bool looksAtAllOps) {
  Blobs found;
  auto add = [&](DenseResourceElementsAttr resource) {
    if (AsmResourceBlob *blob = resource.getRawHandle().getBlob())
      found.insert(blob);
  };
  AttrTypeWalker walker;
  walker.addWalk(add);
  unwrap(root)->walk([&](Operation *op) {
    if (!looksAtAllOps && op->getNumOperands())
      return;
    // A walker remembers all that it has seen, which is slow for many weights.
    for (NamedAttribute named : op->getAttrDictionary())
      if (auto resource = dyn_cast<DenseResourceElementsAttr>(named.getValue()))
        add(resource);
      else if (!isa<DenseElementsAttr>(named.getValue()))
        walker.walk(named.getValue());
  });
  return found;
}

/// Calls `change`, and frees each blob that `root` has thereby stopped using.
static void freeReplacedResources(MlirOperation root, py::function change) {
  Blobs unused = blobsIn(root, /*looksAtAllOps=*/false);
  change();
  for (bool looksAtAllOps : {false, true})
    if (!unused.empty())
      llvm::set_subtract(unused, blobsIn(root, looksAtAllOps));
  for (AsmResourceBlob *blob : unused)
    *blob = AsmResourceBlob();
}

void baton::defineResources(py::module_ &module) {
  module.def("share_as_resource", shareAsResource);
  module.def("create_dense", createDense);
  module.def("read_elements", readElements);
  module.def("free_replaced_resources", freeReplacedResources);
}

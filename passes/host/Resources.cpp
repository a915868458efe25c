// Moves constants between MLIR and NumPy. The bindings cannot read a resource
// blob, and the blobs that they create need the GIL to be freed.

#include "Native.h"

#include "mlir/IR/AsmState.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace py = pybind11;
using namespace mlir;

static ArrayRef<char> bytesOf(const py::buffer_info &buffer) {
  return {static_cast<char *>(buffer.ptr), size_t(buffer.size)};
}

static MlirAttribute createResource(MlirType type, const std::string &name,
                                    py::buffer bytes) {
  py::buffer_info buffer = bytes.request();
  AsmResourceBlob blob = HeapAsmResourceBlob::allocateAndCopyWithAlign(
      bytesOf(buffer), alignof(std::max_align_t));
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

/// The resources that `root` and the ops in it mention.
static std::vector<MlirAttribute> findResources(MlirOperation root) {
  SetVector<Attribute> found;
  unwrap(root)->walk([&](Operation *op) {
    op->getAttrDictionary().walk(
        [&](DenseResourceElementsAttr resource) { found.insert(resource); });
  });
  std::vector<MlirAttribute> result;
  for (Attribute resource : found)
    result.push_back(wrap(resource));
  return result;
}

/// Frees each blob in `candidates` that `root` no longer mentions.
static void freeResources(std::vector<MlirAttribute> candidates,
                          MlirOperation root) {
  auto handleOf = [](MlirAttribute resource) {
    return cast<DenseResourceElementsAttr>(unwrap(resource)).getRawHandle();
  };
  // One blob may stand behind attributes of several types.
  DenseSet<AsmResourceBlob *> live;
  for (MlirAttribute resource : findResources(root))
    live.insert(handleOf(resource).getBlob());
  for (MlirAttribute resource : candidates) {
    AsmResourceBlob *blob = handleOf(resource).getBlob();
    if (blob && !live.contains(blob))
      *blob = AsmResourceBlob();
  }
}

void baton::defineResources(py::module_ &module) {
  module.def("create_resource", createResource);
  module.def("create_dense", createDense);
  module.def("read_elements", readElements);
  module.def("find_resources", findResources);
  module.def("free_resources", freeResources);
}

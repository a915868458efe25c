// Questions that passes ask of every op. Through the bindings, each would take
// a dozen calls, and every iteration would end in a C++ exception.

#include "Native.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace py = pybind11;
using namespace mlir;

/// The ops in `root` whose names start with `prefix`, each before those in its
/// regions. The regions of ops named in `closed` are left out. If there are
/// `wanted` names, so are the ops that have none of them.
static std::vector<MlirOperation> findOps(MlirOperation root,
                                          const std::string &prefix,
                                          std::vector<std::string> closed,
                                          std::vector<std::string> wanted) {
  std::vector<MlirOperation> found;
  unwrap(root)->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (op == unwrap(root))
      return WalkResult::advance();
    StringRef name = op->getName().getStringRef();
    if (name.starts_with(prefix) &&
        (wanted.empty() || llvm::is_contained(wanted, name)))
      found.push_back(wrap(op));
    return llvm::is_contained(closed, name) ? WalkResult::skip()
                                            : WalkResult::advance();
  });
  return found;
}

/// The ops of `block` that follow `previous`, or else all of them.
static std::vector<MlirOperation> opsOf(MlirBlock block,
                                        std::optional<MlirOperation> previous) {
  std::vector<MlirOperation> found;
  auto first = previous ? std::next(unwrap(*previous)->getIterator())
                        : unwrap(block)->begin();
  for (Operation &op : llvm::make_range(first, unwrap(block)->end()))
    found.push_back(wrap(&op));
  return found;
}

static std::optional<MlirOperation> lastOp(MlirBlock block) {
  if (unwrap(block)->empty())
    return std::nullopt;
  return wrap(&unwrap(block)->back());
}

static std::vector<MlirValue> operandsOf(MlirOperation op) {
  std::vector<MlirValue> found;
  for (Value operand : unwrap(op)->getOperands())
    found.push_back(wrap(operand));
  return found;
}

/// The ops that use `value`, once for each use.
static std::vector<MlirOperation> usersOf(MlirValue value) {
  std::vector<MlirOperation> found;
  for (Operation *user : unwrap(value).getUsers())
    found.push_back(wrap(user));
  return found;
}

/// An element type as MLIR prints it. Printing is slow, so the usual ones are
/// spelled here.
static std::string spell(Type type) {
  if (type.isF32())
    return "f32";
  if (type.isSignlessInteger())
    return "i" + std::to_string(type.getIntOrFloatBitWidth());
  std::string text;
  llvm::raw_string_ostream(text) << type;
  return text;
}

/// A ranked tensor's extents, with -1 for `?`, and its element type's name.
/// For any other type, None.
static py::object readTensorType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return py::none();
  py::tuple shape(tensor.getRank());
  for (auto [axis, extent] : llvm::enumerate(tensor.getShape()))
    shape[axis] = std::max<int64_t>(extent, -1);
  return py::make_tuple(shape, spell(tensor.getElementType()));
}

/// A bool, a number, a string, or a tuple of such. Any other attribute stays as
/// it is.
static py::object toPython(Attribute attribute) {
  if (auto flag = dyn_cast<BoolAttr>(attribute))
    return py::bool_(flag.getValue());
  if (auto integer = dyn_cast<IntegerAttr>(attribute))
    return py::int_(integer.getValue().getSExtValue());
  if (auto number = dyn_cast<FloatAttr>(attribute))
    return py::float_(number.getValueAsDouble());
  if (auto text = dyn_cast<StringAttr>(attribute))
    return py::str(text.data(), text.size());
  auto array = dyn_cast<ArrayAttr>(attribute);
  if (!array)
    return py::cast(wrap(attribute));
  py::tuple items(array.size());
  for (auto [position, item] : llvm::enumerate(array))
    items[position] = toPython(item);
  return items;
}

/// The attribute of each of these names as a Python value, or else None.
static py::dict readAttributes(MlirOperation op, py::iterable names) {
  py::dict values;
  for (py::handle name : names) {
    Attribute found = unwrap(op)->getAttr(name.cast<std::string_view>());
    values[name] = found ? toPython(found) : py::none();
  }
  return values;
}

namespace {

/// Spells out ops as the addresses of their names, attributes and types, which
/// a context keeps unique. Values and locations are numbered as they first
/// appear.
struct Structure {
  std::vector<uintptr_t> words;
  DenseMap<Value, uintptr_t> numbers;
  DenseMap<Attribute, uintptr_t> places;
  std::vector<MlirValue> outside;

  void add(const void *address) { words.push_back(uintptr_t(address)); }

  bool add(Value value) {
    auto [entry, isNew] = numbers.try_emplace(value, numbers.size());
    words.push_back(entry->second);
    add(value.getType().getAsOpaquePointer());
    return isNew;
  }

  void add(Operation &op) {
    add(op.getName().getAsOpaquePointer());
    add(op.getAttrDictionary().getAsOpaquePointer());
    LocationAttr location = op.getLoc();
    words.push_back(places.try_emplace(location, places.size()).first->second);
    words.insert(words.end(),
                 {op.getNumOperands(), op.getNumResults(), op.getNumRegions()});
    for (Value operand : op.getOperands())
      if (add(operand))
        outside.push_back(wrap(operand));
    for (Value result : op.getResults())
      add(result);
    for (Region &region : op.getRegions()) {
      words.push_back(region.getBlocks().size());
      for (Block &block : region)
        add(block);
    }
  }

  void add(Block &block) {
    words.insert(words.end(),
                 {block.getNumArguments(), block.getOperations().size()});
    for (Value argument : block.getArguments())
      add(argument);
    for (Operation &op : block) {
      add(op);
      for (Block *successor : op.getSuccessors())
        add(successor);
    }
  }
};

} // namespace

/// A key for `ops`, and the values from elsewhere that they use, in order of
/// first use. In one context, ops with equal keys differ only in those values
/// and in their locations.
static py::tuple structureOf(std::vector<MlirOperation> ops) {
  Structure structure;
  for (MlirOperation op : ops)
    structure.add(*unwrap(op));
  py::bytes key(reinterpret_cast<const char *>(structure.words.data()),
                structure.words.size() * sizeof(uintptr_t));
  return py::make_tuple(key, structure.outside);
}

void baton::defineReading(py::module_ &module) {
  module.def("find_ops", findOps, py::arg("root"), py::arg("prefix"),
             py::arg("closed"), py::arg("wanted") = py::tuple());
  module.def("ops_of", opsOf, py::arg("block"), py::arg("after") = py::none());
  module.def("last_op", lastOp);
  module.def("operands_of", operandsOf);
  module.def("users_of", usersOf);
  module.def("read_attributes", readAttributes);
  module.def("structure_of", structureOf);
  module.def("spell_type", [](MlirType type) { return spell(unwrap(type)); });
  module.def("read_tensor_type",
             [](MlirType type) { return readTensorType(unwrap(type)); });
  module.def("read_type_of", [](MlirValue value) {
    return readTensorType(unwrap(value).getType());
  });
  module.def("is_used",
             [](MlirValue value) { return !unwrap(value).use_empty(); });
  // The op that gives the value, if its name starts with the prefix.
  module.def("defining_op", [](MlirValue value, std::string_view prefix) {
    Operation *op = unwrap(value).getDefiningOp();
    bool fits = op && op->getName().getStringRef().starts_with(prefix);
    return fits ? std::optional(wrap(op)) : std::nullopt;
  });
  module.def("is_inside", [](MlirOperation op, MlirOperation scope) {
    return unwrap(scope)->isAncestor(unwrap(op));
  });
  module.def("is_before", [](MlirOperation op, MlirOperation other) {
    return unwrap(op)->isBeforeInBlock(unwrap(other));
  });
}

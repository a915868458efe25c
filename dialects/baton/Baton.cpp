#include "Baton.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Transforms/InliningUtils.h"

#include "BatonDialect.cpp.inc"
#define GET_OP_CLASSES
#include "Baton.h.inc"
#define GET_OP_CLASSES
#include "Baton.cpp.inc"

using namespace mlir;
using namespace baton;

static LogicalResult verifyBody(Operation *op) {
  auto yield = dyn_cast<YieldOp>(op->getRegion(0).front().back());
  if (!yield || !llvm::equal(yield.getOperandTypes(), op->getResultTypes()))
    return op->emitOpError("must end in a baton.yield of its results' types");
  if (op->getParentOfType<KernelOp>() || op->getParentOfType<ProcedureOp>())
    return op->emitOpError("cannot be inside a kernel or a procedure");
  return success();
}

LogicalResult KernelOp::verifyRegions() { return verifyBody(*this); }

LogicalResult ProcedureOp::verifyRegions() {
  if (failed(verifyBody(*this)))
    return failure();
  SmallVector<Value> allocated, yielded;
  int loops = 0;
  for (Operation &op : getBody().front()) {
    loops += op.getName().getStringRef() == "scf.parallel";
    if (op.getName().getStringRef() == "memref.alloc")
      allocated.push_back(op.getResult(0));
  }
  for (Value value : getBody().front().back().getOperands()) {
    Operation *op = value.getDefiningOp();
    if (op && op->getName().getStringRef() == "bufferization.to_tensor")
      yielded.push_back(op->getOperand(0));
  }
  if (yielded != allocated || yielded.size() != getNumResults())
    return emitOpError("must yield the buffers that it allocates, in order");
  if (loops > 1)
    return emitOpError("has ") << loops << " parallel loops, but may have one";
  return success();
}

/// The form of each attribute, as an example. They are built of builtin
/// attributes, so that tools without this dialect can read the generated code.
/// A dictionary lists the required fields, an array has the one or two forms of
/// its elements, 0 stands for a count, and `unit` for a count that may be
/// missing.
static std::string formOf(StringRef name) {
  std::string costs = R"(schedule = "", operations = 0, bytes = 0)";
  std::string tensors = R"([{name = "", dtype = "", shape = [unit, ""]}])";
  std::string region = R"({name = "", backend = "", device = "",
      description = "", addresses = 0, working_bytes = 0, )" +
                       costs + "}";
  return llvm::StringSwitch<std::string>(name)
      .Cases("baton.part_of", "baton.role", R"("")")
      .Case("baton.attention", "false")
      .Case("baton.bits", "0")
      .Case("baton.errors", R"([""])")
      .Case("baton.kernel_info", R"({working_bytes = 0, scratch_bytes = unit,
          overwritable = unit, sizes = unit, )" +
                                     costs + "}")
      .Case("baton.sizes", R"({formulas = [""],
          sizes = [{low = unit, high = unit, hint = 0, is_measured = 0}]})")
      .Case("baton.region_info", region)
      .Case("baton.plan_info",
            R"({arena_bytes = 0, session_bytes = unit, thread_bytes = unit,
            errors = [""], steps = [{kernel = "", nodes = [""], result = "",)" +
                costs + "}], inputs = " + tensors + ", outputs = " + tensors +
                ", regions = [" + region + "]}")
      .Default("");
}

static LogicalResult verifyForm(Operation *op, Attribute value, Attribute form,
                                const Twine &path) {
  if (isa<UnitAttr>(form) && (!value || isa<UnitAttr>(value)))
    return success();
  if (!value)
    return op->emitOpError() << "lacks " << path;
  if (isa<UnitAttr, IntegerAttr>(form) && !isa<BoolAttr>(form)) {
    auto count = dyn_cast<IntegerAttr>(value);
    if (!count || count.getValue().isNegative())
      return op->emitOpError() << path << " must be a count, not " << value;
    return success();
  }
  if (value.getTypeID() != form.getTypeID())
    return op->emitOpError()
           << path << " must be like " << form << ", not " << value;
  if (auto fields = dyn_cast<DictionaryAttr>(form))
    for (NamedAttribute field : fields)
      if (failed(verifyForm(
              op, cast<DictionaryAttr>(value).get(field.getName()),
              field.getValue(), path + "." + field.getName().strref())))
        return failure();
  if (auto elements = dyn_cast<ArrayAttr>(value))
    for (auto [i, element] : llvm::enumerate(elements)) {
      auto forms = cast<ArrayAttr>(form);
      bool isLast = Attribute(element).getTypeID() ==
                    Attribute(forms[forms.size() - 1]).getTypeID();
      if (failed(verifyForm(op, element, forms[isLast ? forms.size() - 1 : 0],
                            path + "[" + Twine(i) + "]")))
        return failure();
    }
  return success();
}

LogicalResult BatonDialect::verifyOperationAttribute(Operation *op,
                                                     NamedAttribute attribute) {
  StringRef name = attribute.getName();
  std::string form = formOf(name);
  if (form.empty())
    return success();
  return verifyForm(op, attribute.getValue(),
                    mlir::parseAttribute(form, getContext()), name);
}

namespace {
/// A kernel means the same in any function.
struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void BatonDialect::initialize() {
  addOperations<KernelOp, ProcedureOp, YieldOp>();
  addInterfaces<Inliner>();
}

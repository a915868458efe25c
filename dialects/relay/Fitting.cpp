#include "Fitting.h"
#include "Types.h"

namespace baton::relay {

/// Data types fit if their names are equal and their arguments fit, so each is
/// compared as a tuple of those.
static Type withoutDataTypes(Type type) {
  return type.replace([](DataType data) -> std::optional<Type> {
    MLIRContext *context = data.getContext();
    SmallVector<Type> parts = {DataType::get(context, data.getName(), {})};
    if (data.getArgs().empty())
      return std::nullopt;
    llvm::append_range(parts, data.getArgs());
    return TupleType::get(context, parts);
  });
}

bool fits(TypeRange found, TypeRange wanted) {
  return std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(),
                    [](Type a, Type b) {
                      if (a == b)
                        return true;
                      a = withoutDataTypes(a);
                      b = withoutDataTypes(b);
                      return areCompatible(TypeRange(a), TypeRange(b));
                    });
}

LogicalResult checkFits(Operation *op, const Twine &what, Type found,
                        Type wanted) {
  if (fits(TypeRange(found), TypeRange(wanted)))
    return success();
  return op->emitOpError("needs ")
         << what << " to fit " << wanted << ", but it is " << found;
}

LogicalResult checkYield(Region &region, const Twine &name, Type result) {
  Operation *op = region.getParentOp();
  Block &block = region.front();
  if (block.empty() || block.back().getName().getStringRef() != "relay.yield")
    return op->emitOpError("needs its ") << name << " to end in relay.yield";
  return checkFits(op, "the result of its " + name,
                   block.back().getOperand(0).getType(), result);
}

} // namespace baton::relay

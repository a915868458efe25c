#include "ShapeRules.h"

#define GET_OP_CLASSES
#include "ElementwiseOps.h.inc"

namespace baton::relay {

template <typename Adaptor>
static Type inferSameType(Adaptor op, Reject) {
  return op.getOperands().front().getType();
}

static Type inferCast(CastOp::Adaptor op, Reject reject) {
  Type element = parseDType(op.getDtype(), reject);
  return element ? typeOf(op.getData()).clone(element) : Type();
}

template <typename Adaptor>
static Type inferArithmetic(Adaptor op, Reject reject) {
  if (failed(checkSameElementType(op.getOperands(), reject)))
    return {};
  FailureOr<Shape> shape = broadcastShapes(op.getOperands(), reject);
  return succeeded(shape) ? tensorLike(op.getLhs(), *shape) : Type();
}

template <typename Adaptor>
static Type inferComparison(Adaptor op, Reject reject) {
  Type type = inferArithmetic(op, reject);
  if (!type)
    return {};
  return cast<ShapedType>(type).clone(IntegerType::get(type.getContext(), 1));
}

static Type inferWhere(WhereOp::Adaptor op, Reject reject) {
  if (failed(checkSameElementType({op.getX(), op.getY()}, reject)))
    return {};
  FailureOr<Shape> shape = broadcastShapes(op.getOperands(), reject);
  return succeeded(shape) ? tensorLike(op.getX(), *shape) : Type();
}

static Type inferBiasAdd(BiasAddOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), bias = shapeOf(op.getBias());
  FailureOr<int64_t> axis = normalizeAxis(op.getAxis(), data.size(), reject);
  if (failed(axis) || failed(checkSameElementType(op.getOperands(), reject)))
    return {};
  Shape wanted = {data[*axis]};
  if (!areCompatible(bias, wanted))
    return reject("needs a bias of shape ", show(wanted), ", but has ",
                  show(bias));
  return op.getData().getType();
}

} // namespace baton::relay

#define GET_OP_CLASSES
#include "ElementwiseOps.cpp.inc"

void baton::relay::RelayDialect::registerElementwiseOps() {
  addOperations<
#define GET_OP_LIST
#include "ElementwiseOps.cpp.inc"
      >();
}

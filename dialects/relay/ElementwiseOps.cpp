#include "ElementwiseOps.h"

template <typename Adaptor>
static Type inferFloatTest(Adaptor op, Reject reject) {
  return typeOf(op.getData()).clone(IntegerType::get(reject.getContext(), 1));
}

static Type inferGelu(GeluOp::Adaptor op, Reject reject) {
  if (!checkChoice("approximate", op.getApproximate(), {"none", "tanh"},
                   reject))
    return {};
  return op.getData().getType();
}

static Type inferCast(CastOp::Adaptor op, Reject reject) {
  Type element = parseDType(op.getDtype(), reject);
  return element ? typeOf(op.getData()).clone(element) : Type();
}

static Type inferCastLike(CastLikeOp::Adaptor op, Reject) {
  return tensorLike(op.getDtypeLike(), shapeOf(op.getData()));
}

static Type inferReinterpret(ReinterpretOp::Adaptor op, Reject reject) {
  RankedTensorType data = typeOf(op.getData());
  Type element = parseDType(op.getDtype(), reject);
  if (!element)
    return {};
  if (element.getIntOrFloatBitWidth() != data.getElementTypeBitWidth())
    return reject("needs dtypes of one width, but has ", data.getElementType(),
                  " and ", element);
  return data.clone(element);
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

#include "ElementwiseOps.def"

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

//===----------------------------------------------------------------------===//
// Folders and canonicalization patterns
//===----------------------------------------------------------------------===//

OpFoldResult CopyOp::fold(FoldAdaptor) { return foldTo(*this, getData()); }

OpFoldResult CastOp::fold(FoldAdaptor) { return foldTo(*this, getData()); }

OpFoldResult CastLikeOp::fold(FoldAdaptor) { return foldTo(*this, getData()); }

OpFoldResult ReinterpretOp::fold(FoldAdaptor) {
  return foldTo(*this, getData());
}

/// Folds `x op identity` to `x`.
template <typename Op>
static OpFoldResult foldRightIdentity(Op op, typename Op::FoldAdaptor constants,
                                      double identity) {
  if (!isSplatOf(constants.getRhs(), identity))
    return {};
  return foldBroadcastTo(op, op.getLhs());
}

/// The same, and `identity op x` too.
template <typename Op>
static OpFoldResult foldIdentity(Op op, typename Op::FoldAdaptor constants,
                                 double identity) {
  if (OpFoldResult result = foldRightIdentity(op, constants, identity))
    return result;
  if (!isSplatOf(constants.getLhs(), identity))
    return {};
  return foldBroadcastTo(op, op.getRhs());
}

OpFoldResult AddOp::fold(FoldAdaptor constants) {
  // Adding 0.0 would turn -0.0 into 0.0.
  return foldIdentity(*this, constants, -0.0);
}

OpFoldResult SubtractOp::fold(FoldAdaptor constants) {
  return foldRightIdentity(*this, constants, 0.0);
}

OpFoldResult MultiplyOp::fold(FoldAdaptor constants) {
  return foldIdentity(*this, constants, 1);
}

OpFoldResult DivideOp::fold(FoldAdaptor constants) {
  return foldRightIdentity(*this, constants, 1);
}

OpFoldResult LogicalAndOp::fold(FoldAdaptor constants) {
  return foldIdentity(*this, constants, true);
}

OpFoldResult LogicalOrOp::fold(FoldAdaptor constants) {
  return foldIdentity(*this, constants, false);
}

OpFoldResult WhereOp::fold(FoldAdaptor constants) {
  std::optional<bool> isTrue = splatTruth(constants.getCondition());
  if (!isTrue && getX() != getY())
    return {};
  auto [kept, other] = isTrue.value_or(true) ? std::pair(getX(), getY())
                                             : std::pair(getY(), getX());
  if (mayCarryEffect(isTrue ? Value(other) : Value(getCondition())))
    return {};
  return foldBroadcastTo(*this, kept);
}

LogicalResult NegativeOp::canonicalize(NegativeOp op,
                                       PatternRewriter &rewriter) {
  return cancelInvolution(op, rewriter);
}

LogicalResult BitwiseNotOp::canonicalize(BitwiseNotOp op,
                                         PatternRewriter &rewriter) {
  return cancelInvolution(op, rewriter);
}

LogicalResult LogicalNotOp::canonicalize(LogicalNotOp op,
                                         PatternRewriter &rewriter) {
  return cancelInvolution(op, rewriter);
}

#include "ElementwiseOps.def"

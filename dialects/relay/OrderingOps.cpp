#include "OrderingOps.h"

template <typename Adaptor>
static Type inferArgsort(Adaptor op, Reject reject) {
  Type element = parseDType(op.getDtype(), reject);
  if (!element ||
      failed(normalizeAxis(op.getAxis(), rankOf(op.getData()), reject)))
    return {};
  if (element.isInteger(1))
    return reject("cannot give positions as bools");
  return typeOf(op.getData()).clone(element);
}

/// `k` is absent if it is an operand.
template <typename Adaptor>
static Type inferFirst(Adaptor op, std::optional<int64_t> k, Reject reject) {
  Type order = inferArgsort(op, reject);
  if (!order || !checkChoice("ret_type", op.getRetType(),
                             {"values", "indices", "both"}, reject))
    return {};
  Shape shape = shapeOf(op.getData());
  int64_t &extent = shape[*normalizeAxis(op.getAxis(), shape.size(), reject)];
  if (!k)
    extent = kDynamic;
  else if (*k >= 1 && extent != kDynamic)
    extent = std::min(extent, *k);
  Type values = tensorLike(op.getData(), shape);
  Type indices = RankedTensorType::get(shape, getElementTypeOrSelf(order));
  if (op.getRetType() == "both")
    return TupleType::get(reject.getContext(), {values, indices});
  return op.getRetType() == "values" ? values : indices;
}

static Type inferTopK(TopKOp::Adaptor op, Reject reject) {
  return inferFirst(op, int64_t(op.getK()), reject);
}

static Type inferDynTopK(DynTopKOp::Adaptor op, Reject reject) {
  if (!checkSingle("k", op.getK(), reject))
    return {};
  return inferFirst(op, std::nullopt, reject);
}

template <typename Adaptor>
static Type inferAccumulation(Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  Type element =
      parseDType(op.getDtype(), reject, typeOf(op.getData()).getElementType());
  if (!element)
    return {};
  if (element.isInteger(1))
    return reject("needs a dtype in which to accumulate bools");
  if (!op.getAxis())
    return RankedTensorType::get({product(shape)}, element);
  if (failed(normalizeAxis(*op.getAxis(), shape.size(), reject)))
    return {};
  return RankedTensorType::get(shape, element);
}

static Type inferUnique(UniqueOp::Adaptor op, Reject reject) {
  if (!checkOperand("data", op.getData(), {kDynamic}, reject))
    return {};
  Type int32 = IntegerType::get(reject.getContext(), 32);
  Type numbers = RankedTensorType::get(shapeOf(op.getData()), int32);
  SmallVector<Type> fields = {op.getData().getType(), numbers, numbers,
                              RankedTensorType::get({1}, int32)};
  if (op.getReturnCounts())
    fields.push_back(numbers);
  return TupleType::get(reject.getContext(), fields);
}

static Type inferSearchSorted(SearchSortedOp::Adaptor op, Reject reject) {
  Shape wanted = shapeOf(op.getSortedSequence());
  if (wanted.empty())
    return reject("needs a sorted sequence with at least one axis");
  wanted.back() = kDynamic;
  if (failed(checkSameElementType(op.getOperands(), reject)) ||
      (wanted.size() > 1 &&
       !checkOperand("values", op.getValues(), wanted, reject)))
    return {};
  Type element = parseDType(op.getDtype(), reject);
  if (element && element.isInteger(1))
    return reject("cannot give positions as bools");
  return element ? RankedTensorType::get(shapeOf(op.getValues()), element)
                 : Type();
}

#include "OrderingOps.def"

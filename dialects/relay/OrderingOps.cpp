#include "OrderingOps.h"

template <typename Adaptor>
static Type inferArgsort(Adaptor op, Reject reject) {
  Type element = parseDType(op.getDtype(), reject);
  if (!element ||
      failed(normalizeAxis(op.getAxis(), rankOf(op.getData()), reject)))
    return {};
  if (!isa<IntegerType>(element) || element.isInteger(1))
    return reject("needs an integer dtype, but has ", element);
  return typeOf(op.getData()).clone(element);
}

static Type inferTopK(TopKOp::Adaptor op, Reject reject) {
  Type order = inferArgsort(op, reject);
  if (!order || !checkChoice("ret_type", op.getRetType(),
                             {"values", "indices", "both"}, reject))
    return {};
  Shape shape = shapeOf(op.getData());
  int64_t k = op.getK();
  int64_t &extent = shape[*normalizeAxis(op.getAxis(), shape.size(), reject)];
  if (k >= 1 && extent != kDynamic)
    extent = std::min(extent, k);
  Type values = tensorLike(op.getData(), shape);
  Type indices = RankedTensorType::get(shape, getElementTypeOrSelf(order));
  if (op.getRetType() == "both")
    return TupleType::get(reject.getContext(), {values, indices});
  return op.getRetType() == "values" ? values : indices;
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

#include "OrderingOps.def"

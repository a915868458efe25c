#include "SizedOps.h"

/// A tensor of `element`, with a `?` for each formula in `entries`.
static Type tensorOf(ArrayAttr entries, Type element, Reject reject) {
  Shape shape, numbers;
  for (Attribute entry : entries) {
    auto number = dyn_cast<IntegerAttr>(entry);
    shape.push_back(number ? number.getInt() : kDynamic);
    if (number)
      numbers.push_back(number.getInt());
  }
  return checkShape(numbers, reject) ? RankedTensorType::get(shape, element)
                                     : Type();
}

template <typename Adaptor>
static Type inferSized(Adaptor op, Reject reject) {
  Type element = cast<ShapedType>(op.getData().getType()).getElementType();
  return tensorOf(op.getShape(), element, reject);
}

static Type inferSizedBroadcast(SizedBroadcastToOp::Adaptor op, Reject reject) {
  if (int64_t(op.getShape().size()) < rankOf(op.getData()))
    return reject("cannot broadcast to a lower rank");
  return inferSized(op, reject);
}

static Type inferSizedSlice(SizedSliceOp::Adaptor op, Reject reject) {
  size_t rank = rankOf(op.getData());
  if (op.getBegin().size() != rank || op.getShape().size() != rank)
    return reject("begin and shape need an entry for each of ", rank, " axes");
  if (!checkList("strides", toInts(op.getStrides()), rank, -INT32_MAX, reject))
    return {};
  return inferSized(op, reject);
}

template <typename Adaptor>
static Type inferSizedIntegers(Adaptor op, Reject reject) {
  return tensorOf(op.getShape(), IntegerType::get(reject.getContext(), 64),
                  reject);
}

static Type inferSizedValues(SizedValuesOp::Adaptor op, Reject reject) {
  Type type = inferSizedIntegers(op, reject);
  int64_t count = op.getValues().size();
  if (type && cast<ShapedType>(type).getNumElements() != count)
    return reject("has ", count, " value(s), which do not fill its shape");
  return type;
}

static Type inferSizedName(SizedNameOp::Adaptor op, Reject reject) {
  if (failed(normalizeAxis(op.getAxis(), rankOf(op.getData()), reject)))
    return {};
  return op.getData().getType();
}

#include "SizedOps.def"

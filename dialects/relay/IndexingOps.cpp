#include "IndexingOps.h"

template <typename Adaptor>
static Type inferGather(Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), indices = shapeOf(op.getIndices());
  FailureOr<int64_t> axis = normalizeAxis(op.getAxis(), data.size(), reject);
  if (failed(axis))
    return {};
  bool fits = indices.size() == data.size();
  for (int64_t i = 0; fits && i < int64_t(data.size()); ++i)
    fits = i == *axis || data[i] == kDynamic || indices[i] <= data[i];
  if (!fits)
    return reject("cannot index ", show(data), " along axis ", *axis,
                  " with indices of shape ", show(indices));
  return tensorLike(op.getData(), indices);
}

static Type inferSlices(Value tensor, Value coordinates, int64_t batch,
                        Reject reject) {
  Shape data = shapeOf(tensor), indices = shapeOf(coordinates);
  int64_t rank = data.size();
  if (batch < 0 || batch >= int64_t(indices.size()) || indices[0] == kDynamic ||
      indices[0] > rank - batch ||
      !areCompatible(ArrayRef(data).take_front(batch),
                     ArrayRef(indices).slice(1, batch)))
    return reject("cannot index ", show(data), " with coordinates of shape ",
                  show(indices), " and ", batch, " batch axes");
  Shape result(indices.begin() + 1, indices.end());
  llvm::append_range(result, ArrayRef(data).drop_front(batch + indices[0]));
  return tensorLike(tensor, result);
}

static Type inferGatherND(GatherNDOp::Adaptor op, Reject reject) {
  return inferSlices(op.getData(), op.getIndices(), op.getBatchDims(), reject);
}

/// `read` is the type that the matching gather would give.
template <typename Adaptor>
static Type inferScatter(Adaptor op, Type read, StringRef how, Reject reject) {
  if (!read || !checkChoice("the reduction", how,
                            {"update", "add", "mul", "min", "max"}, reject))
    return {};
  Type updates = op.getUpdates().getType();
  if (!areCompatible(TypeRange(ArrayRef(read)), TypeRange(ArrayRef(updates))))
    return reject("needs updates of type ", read, ", but has ", updates);
  return op.getData().getType();
}

static Type inferScatterElements(ScatterElementsOp::Adaptor op, Reject reject) {
  return inferScatter(op, inferGather(op, reject), op.getReduction(), reject);
}

static Type inferScatterND(ScatterNDOp::Adaptor op, Reject reject) {
  Type read = inferSlices(op.getData(), op.getIndices(), 0, reject);
  return inferScatter(op, read, op.getMode(), reject);
}

#include "IndexingOps.def"

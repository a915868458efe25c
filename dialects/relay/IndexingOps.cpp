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

static Type inferAdvIndex(AdvIndexOp::Adaptor op, Reject reject) {
  SmallVector<RankedTensorType> fields = fieldsOf(op.getInputs());
  int64_t count = int64_t(fields.size()) - 1;
  if (count < 0 || count > fields[0].getRank())
    return reject("needs data, and at most one index for each of its axes");
  ArrayRef<RankedTensorType> indices = ArrayRef(fields).drop_front();
  for (RankedTensorType index : indices)
    if (Type element = index.getElementType();
        !isa<IntegerType>(element) || element.isInteger(1))
      return reject("needs integers as indices, but has ", index);
  FailureOr<Shape> shape = broadcastTypes(indices, reject);
  if (failed(shape))
    return {};
  llvm::append_range(*shape, fields[0].getShape().drop_front(count));
  return RankedTensorType::get(*shape, fields[0].getElementType());
}

template <typename Adaptor>
static Type inferDense(Adaptor op, ArrayRef<int64_t> shape, Reject reject) {
  Shape indices = shapeOf(op.getSparseIndices());
  int64_t depth = indices.size() == 2 ? indices[1] : 1;
  if (indices.size() > 2 || !areCompatible(depth, int64_t(shape.size())))
    return reject("cannot index ", show(shape), " with indices of shape ",
                  show(indices));
  if (!checkSingle("default_value", op.getDefaultValue(), reject) ||
      (rankOf(op.getSparseValues()) &&
       !checkOperand("values", op.getSparseValues(),
                     {indices.empty() ? 1 : indices[0]}, reject)))
    return {};
  return tensorLike(op.getSparseValues(), shape);
}

static Type inferSparseToDense(SparseToDenseOp::Adaptor op, Reject reject) {
  Shape shape = toInts(op.getOutputShape());
  return checkShape(shape, reject) ? inferDense(op, shape, reject) : Type();
}

static Type inferDynSparseToDense(DynSparseToDenseOp::Adaptor op,
                                  Reject reject) {
  auto rank = staticLength("output_shape", op.getOutputShape(), reject);
  return failed(rank) ? Type() : inferDense(op, Shape(*rank, kDynamic), reject);
}

static Type inferInvertPermutation(InvertPermutationOp::Adaptor op,
                                   Reject reject) {
  if (!checkOperand("data", op.getData(), {kDynamic}, reject))
    return {};
  return op.getData().getType();
}

static Type inferUnravelIndex(UnravelIndexOp::Adaptor op, Reject reject) {
  if (rankOf(op.getShape()) &&
      !checkOperand("extents", op.getShape(), {kDynamic}, reject))
    return {};
  Shape shape = shapeOf(op.getIndices());
  shape.insert(shape.begin(), product(shapeOf(op.getShape())));
  return tensorLike(op.getIndices(), shape);
}

static Type inferReverseSequence(ReverseSequenceOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  FailureOr<Shape> axes =
      normalizeAxes({int64_t(op.getSeqAxis()), int64_t(op.getBatchAxis())},
                    shape.size(), reject);
  if (failed(axes) || !checkOperand("seq_lengths", op.getSeqLengths(),
                                    {shape[(*axes)[1]]}, reject))
    return {};
  return op.getData().getType();
}

#include "IndexingOps.def"

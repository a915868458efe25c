#include "MatmulOps.h"

namespace {

/// An operand, seen with its last two axes swapped if it is transposed.
struct Factor {
  Factor(Value tensor, bool transposed) : shape(shapeOf(tensor)) {
    valid = shape.size() >= (transposed ? 2 : 1);
    if (valid && transposed)
      std::swap(shape.back(), shape[shape.size() - 2]);
  }

  Shape shape;
  bool valid;
};

} // namespace

/// `[..., k]` times `[k, n]`.
template <typename Adaptor>
static Type multiply(Adaptor op, Shape a, ArrayRef<int64_t> b, Reject reject) {
  if (!areCompatible(a.back(), b[0]))
    return reject("multiplies rows of ", a.back(), " with columns of ", b[0]);
  a.back() = b[1];
  Value first = op.getOperands().front();
  Type element =
      parseDType(op.getOutDtype(), reject, typeOf(first).getElementType());
  return element ? RankedTensorType::get(a, element) : Type();
}

template <typename Adaptor>
static Type multiplyByMatrix(Adaptor op, Factor a, Factor b, Reject reject) {
  if (!a.valid || b.shape.size() != 2)
    return reject("needs a tensor and a matrix, but has ranks ", a.shape.size(),
                  " and ", b.shape.size());
  if (op.getUnits() && !areCompatible(*op.getUnits(), b.shape[1]))
    return reject("units is ", int64_t(*op.getUnits()), ", but the matrix has ",
                  b.shape[1]);
  return multiply(op, a.shape, b.shape, reject);
}

static Type inferDense(DenseOp::Adaptor op, Reject reject) {
  return multiplyByMatrix(op, {op.getData(), false}, {op.getWeight(), true},
                          reject);
}

static Type inferMatmul(MatmulOp::Adaptor op, Reject reject) {
  return multiplyByMatrix(op, {op.getTensorA(), op.getTransposeA()},
                          {op.getTensorB(), op.getTransposeB()}, reject);
}

static Type inferBatchMatmul(BatchMatmulOp::Adaptor op, Reject reject) {
  Shape a = Factor(op.getTensorA(), op.getTransposeA()).shape;
  Shape b = Factor(op.getTensorB(), op.getTransposeB()).shape;
  if (a.size() != 3 || b.size() != 3)
    return reject("needs operands of rank 3, but has ", a.size(), " and ",
                  b.size());
  if (a[0] != 1 && b[0] != 1 && !areCompatible(a[0], b[0]))
    return reject("has batches of ", a[0], " and ", b[0]);
  if (a[0] == 1 || (a[0] == kDynamic && b[0] != 1))
    a[0] = b[0];
  return multiply(op, a, ArrayRef(b).drop_front(), reject);
}

static Type inferBlockDense(BlockDenseOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), weight = shapeOf(op.getWeight());
  int64_t bits = op.getBits();
  if (bits != 4 && bits != 8)
    return reject("bits must be 4 or 8, but is ", bits);
  if (data.empty() || weight.size() != 3)
    return reject("needs the shapes [..., k] and [units, blocks, bytes], not ",
                  show(data), " and ", show(weight));
  int64_t depth = product({weight[1], weight[2], 8 / bits});
  if (!areCompatible(data.back(), depth))
    return reject("multiplies rows of ", data.back(), " with columns of ",
                  depth);
  weight.pop_back();
  if (!areCompatible(shapeOf(op.getScales()), weight))
    return reject("needs scales of the shape ", show(weight), ", but has ",
                  show(shapeOf(op.getScales())));
  if (!checkBroadcast(shapeOf(op.getZeroPoints()), weight, reject))
    return {};
  data.back() = weight[0];
  return tensorLike(op.getData(), data);
}

#include "MatmulOps.def"

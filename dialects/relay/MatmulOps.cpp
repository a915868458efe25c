#include "MatmulOps.h"

#include "llvm/ADT/StringExtras.h"

#include <map>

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

/// A label for each axis of an einsum's term. A letter is its own label, and
/// the axes of an ellipsis count down to -1, since that is how they broadcast.
static FailureOr<Shape> readLabels(StringRef term, int64_t rank,
                                   Reject reject) {
  auto [before, after] = term.split("...");
  int64_t hidden = rank - int64_t(before.size() + after.size());
  if (hidden < 0 || (hidden && !term.contains("...")) ||
      !llvm::all_of(before.str() + after.str(), llvm::isAlpha))
    return reject.fail("the term \"", term, "\" does not fit rank ", rank);
  Shape labels(before.begin(), before.end());
  llvm::append_range(labels, llvm::seq<int64_t>(-hidden, 0));
  llvm::append_range(labels, after);
  return labels;
}

namespace {

/// What the terms of an einsum say of one label.
struct Label {
  int64_t extent = 1, uses = 0;
};
using Labels = std::map<int64_t, Label>;

} // namespace

static bool addTerm(Labels &known, StringRef term, ArrayRef<int64_t> shape,
                    Reject reject) {
  FailureOr<Shape> labels = readLabels(term, shape.size(), reject);
  if (failed(labels))
    return false;
  for (auto [label, extent] : llvm::zip(*labels, shape)) {
    int64_t &joint = known[label].extent;
    int64_t first = shape[llvm::find(*labels, label) - labels->begin()];
    if (!areCompatible(first, extent) ||
        (joint != 1 && extent != 1 && !areCompatible(joint, extent))) {
      reject("the shape ", show(shape), " of the term \"", term,
             "\" gives a letter two extents");
      return false;
    }
    if (joint == 1 || (joint == kDynamic && extent != 1))
      joint = extent;
    ++known[label].uses;
  }
  return true;
}

static Type inferEinsum(EinsumOp::Adaptor op, Reject reject) {
  std::string text = op.getEquation().str();
  llvm::erase(text, ' ');
  auto [left, right] = StringRef(text).split("->");
  SmallVector<StringRef> terms;
  left.split(terms, ',');
  SmallVector<RankedTensorType> tensors = fieldsOf(op.getData());
  if (terms.size() != tensors.size())
    return reject("has ", terms.size(), " term(s) for ", tensors.size(),
                  " tensor(s)");
  Type element = tensors.front().getElementType();
  Labels known;
  for (auto [term, tensor] : llvm::zip(terms, tensors)) {
    if (tensor.getElementType() != element || element.isInteger(1))
      return reject("needs numbers of one element type, but has ",
                    op.getData().getType());
    if (!addTerm(known, term, tensor.getShape(), reject))
      return {};
  }

  Shape shape;
  if (!StringRef(text).contains("->")) {
    for (auto [name, label] : known)
      if (name < 0 || label.uses == 1)
        shape.push_back(label.extent);
    return RankedTensorType::get(shape, element);
  }
  int64_t hidden = std::distance(known.begin(), known.lower_bound(0));
  int64_t rank = right.size() + (right.contains("...") ? hidden - 3 : 0);
  FailureOr<Shape> labels = readLabels(right, rank, reject);
  if (failed(labels))
    return {};
  for (int64_t label : *labels) {
    if (!known.count(label) || llvm::count(*labels, label) > 1)
      return reject("the result \"", right,
                    "\" must have distinct letters of the terms");
    shape.push_back(known[label].extent);
  }
  return RankedTensorType::get(shape, element);
}

#include "MatmulOps.def"

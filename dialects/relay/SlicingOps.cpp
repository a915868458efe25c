#include "SlicingOps.h"
#include "StructureOps.h"

/// The type of tensors once joined. Along `summedAxis`, if there is one, their
/// extents add up; along the others they agree.
static RankedTensorType join(ArrayRef<Type> fields,
                             std::optional<int64_t> summedAxis, Reject reject) {
  auto first = cast<RankedTensorType>(fields.front());
  Shape joint(first.getShape());
  FailureOr<int64_t> summed = -1;
  if (summedAxis)
    summed = normalizeAxis(*summedAxis, joint.size(), reject);
  if (failed(summed))
    return {};
  for (Type type : fields.drop_front()) {
    auto field = cast<RankedTensorType>(type);
    bool fits = field.getRank() == first.getRank() &&
                field.getElementType() == first.getElementType();
    for (int64_t axis = 0; fits && axis < first.getRank(); ++axis) {
      int64_t extent = field.getDimSize(axis);
      if (axis == *summed)
        joint[axis] = sum({joint[axis], extent});
      else if (joint[axis] == kDynamic)
        joint[axis] = extent;
      else
        fits = areCompatible(joint[axis], extent);
    }
    if (!fits) {
      reject("cannot join ", first, " with ", field);
      return {};
    }
  }
  return first.clone(joint);
}

static RankedTensorType
joinTuple(Value tuple, std::optional<int64_t> summedAxis, Reject reject) {
  ArrayRef<Type> fields = cast<TupleType>(tuple.getType()).getTypes();
  if (fields.empty() ||
      !llvm::all_of(fields, llvm::IsaPred<RankedTensorType>)) {
    reject("needs a tuple of one or more tensors, but has ", tuple.getType());
    return {};
  }
  return join(fields, summedAxis, reject);
}

static Type inferConcatenate(ConcatenateOp::Adaptor op, Reject reject) {
  return joinTuple(op.getData(), op.getAxis(), reject);
}

static Type inferAppend(AppendOp::Adaptor op, Reject reject) {
  RankedTensorType joint = join(
      {op.getData().getType(), op.getRows().getType()}, op.getAxis(), reject);
  if (!joint || op.getStarts().empty())
    return joint;
  if (op.getStarts().size() > 1)
    return reject("takes at most one tensor of starts");
  Shape row(joint.getShape());
  row[*normalizeAxis(op.getAxis(), row.size(), reject)] = 1;
  if (!checkBroadcast(shapeOf(op.getStarts().front()), row, reject))
    return {};
  return joint;
}

static Type inferStack(StackOp::Adaptor op, Reject reject) {
  RankedTensorType field = joinTuple(op.getData(), std::nullopt, reject);
  if (!field)
    return {};
  Shape shape(field.getShape());
  auto axis = normalizeAxis(op.getAxis(), shape.size() + 1, reject);
  if (failed(axis))
    return {};
  shape.insert(shape.begin() + *axis,
               cast<TupleType>(op.getData().getType()).size());
  return field.clone(shape);
}

static FailureOr<Shape> equalParts(int64_t extent, int64_t count,
                                   Reject reject) {
  constexpr int64_t kMostParts = 65536;
  if (count >= 1 && count <= kMostParts &&
      (extent == kDynamic || extent % count == 0))
    return Shape(count, extent == kDynamic ? kDynamic : extent / count);
  return reject.fail("cannot split ", show(extent), " into ", count,
                     " equal parts");
}

static FailureOr<Shape> partsBetween(int64_t extent, ArrayRef<int64_t> cuts,
                                     Reject reject) {
  Shape parts;
  int64_t start = 0;
  for (int64_t cut : cuts) {
    if (cut < start || (extent != kDynamic && cut > extent))
      return reject.fail("cannot split ", show(extent), " at ", show(cuts));
    parts.push_back(cut - std::exchange(start, cut));
  }
  parts.push_back(sum({extent, -start}));
  return parts;
}

static Type inferSplit(SplitOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData());
  FailureOr<int64_t> axis = normalizeAxis(op.getAxis(), shape.size(), reject);
  if (failed(axis))
    return {};
  Attribute how = op.getIndicesOrSections();
  FailureOr<Shape> parts =
      isa<ArrayAttr>(how)
          ? partsBetween(shape[*axis], toInts(cast<ArrayAttr>(how)), reject)
          : equalParts(shape[*axis], cast<IntegerAttr>(how).getInt(), reject);
  if (failed(parts))
    return {};
  SmallVector<Type> fields;
  for (int64_t part : *parts) {
    shape[*axis] = part;
    fields.push_back(tensorLike(op.getData(), shape));
  }
  return TupleType::get(reject.getContext(), fields);
}

/// Python's `len(range(extent)[begin:end:stride])`.
static int64_t sliceLength(int64_t extent, int64_t begin, int64_t end,
                           int64_t stride) {
  int64_t lowest = stride < 0 ? -1 : 0;
  auto place = [&](int64_t bound) {
    return std::clamp(bound < 0 ? bound + extent : bound, lowest,
                      extent + lowest);
  };
  int64_t span = place(end) - place(begin);
  if (span == 0 || (span < 0) != (stride < 0))
    return 0;
  return (span < 0 ? span + 1 : span - 1) / stride + 1;
}

static Type inferStridedSlice(StridedSliceOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), begins = toInts(op.getBegin()),
        ends = toInts(op.getEnd()), strides = toInts(op.getStrides());
  FailureOr<Shape> axes =
      Shape(llvm::to_vector(llvm::seq<int64_t>(shape.size())));
  if (op.getAxes())
    axes = normalizeAxes(toInts(*op.getAxes()), shape.size(), reject);
  if (failed(axes) ||
      !checkChoice("slice_mode", op.getSliceMode(), {"end", "size"}, reject))
    return {};
  if (std::max(begins.size(), ends.size()) > axes->size() ||
      strides.size() > std::max<size_t>(axes->size(), 1))
    return reject("has more bounds or strides than its ", axes->size(),
                  " axes");
  if (llvm::is_contained(strides, 0))
    return reject("has a stride of 0");

  bool bySize = op.getSliceMode() == "size";
  for (auto [i, axis] : llvm::enumerate(*axes)) {
    int64_t &extent = shape[axis];
    if (extent == kDynamic)
      continue;
    int64_t stride = i < strides.size() && !bySize ? strides[i] : 1;
    int64_t begin = i < begins.size() ? begins[i] : stride < 0 ? -1 : 0;
    int64_t farEnd = stride < 0 ? INT64_MIN : INT64_MAX;
    int64_t end = i < ends.size() ? ends[i] : farEnd;
    extent = sliceLength(extent, begin, bySize ? farEnd : end, stride);
    if (bySize && end >= 0)
      extent = std::min(extent, end);
  }
  return tensorLike(op.getData(), shape);
}

static Type inferTake(TakeOp::Adaptor op, Reject reject) {
  Shape data = shapeOf(op.getData()), indices = shapeOf(op.getIndices());
  if (!op.getAxis())
    data = {product(data)};
  auto axis = normalizeAxis(op.getAxis().value_or(0), data.size(), reject);
  if (failed(axis) || !checkChoice("mode", op.getMode(),
                                   {"clip", "wrap", "fast", "error"}, reject))
    return {};
  int64_t written = op.getBatchDims(), rank = indices.size();
  int64_t batch = written < 0 ? written + rank : written;
  if (batch < 0 || batch > std::min(rank, *axis))
    return reject("batch_dims ", written, " does not suit axis ", *axis,
                  " and indices of rank ", rank);
  if (!areCompatible(ArrayRef(data).take_front(batch),
                     ArrayRef(indices).take_front(batch)))
    return reject("the batch axes of ", show(data), " and ", show(indices),
                  " differ");
  Shape result(data.begin(), data.begin() + *axis);
  llvm::append_range(result, ArrayRef(indices).drop_front(batch));
  llvm::append_range(result, ArrayRef(data).drop_front(*axis + 1));
  if (data[*axis] == 0 && product(result) > 0)
    return reject("cannot take from an empty axis");
  return tensorLike(op.getData(), result);
}

static Type inferSliceLike(SliceLikeOp::Adaptor op, Reject reject) {
  Shape shape = shapeOf(op.getData()), like = shapeOf(op.getShapeLike());
  FailureOr<Shape> axes = Shape(llvm::to_vector(
      llvm::seq<int64_t>(0, std::min(shape.size(), like.size()))));
  if (op.getAxes())
    axes = normalizeAxes(toInts(*op.getAxes()), shape.size(), reject);
  if (failed(axes))
    return {};
  for (int64_t axis : *axes) {
    if (axis >= int64_t(like.size()) ||
        (shape[axis] != kDynamic && like[axis] > shape[axis]))
      return reject("cannot slice ", show(shapeOf(op.getData())), " like ",
                    show(like), " along axis ", axis);
    shape[axis] = like[axis];
  }
  return tensorLike(op.getData(), shape);
}

//===----------------------------------------------------------------------===//
// Folders and canonicalization patterns
//===----------------------------------------------------------------------===//

LogicalResult ConcatenateOp::canonicalize(ConcatenateOp op,
                                          PatternRewriter &rewriter) {
  auto tuple = op.getData().getDefiningOp<TupleOp>();
  if (!tuple || tuple.getFields().size() != 1)
    return rewriter.notifyMatchFailure(op, "does not join just one tensor");
  return replaceWithValue(op, rewriter, tuple.getFields().front());
}

OpFoldResult StridedSliceOp::fold(FoldAdaptor) {
  Shape shape = shapeOf(getData()), begins = toInts(getBegin()),
        ends = toInts(getEnd()), strides = toInts(getStrides());
  Shape axes = llvm::to_vector(llvm::seq<int64_t>(shape.size()));
  if (getAxes())
    axes = *normalizeAxes(toInts(*getAxes()), shape.size(),
                          Reject(std::nullopt, (*this)->getName()));
  bool bySize = getSliceMode() == "size";
  for (auto [i, axis] : llvm::enumerate(axes)) {
    if (!bySize && i < strides.size() && strides[i] != 1)
      return {};
    // The types show whether a static axis is whole. For a `?`, the bounds
    // must.
    bool fromStart = i >= begins.size() || begins[i] == 0;
    bool toEnd =
        i >= ends.size() || ends[i] == INT64_MAX || (bySize && ends[i] < 0);
    if (shape[axis] == kDynamic && !(fromStart && toEnd))
      return {};
  }
  return foldTo(*this, getData());
}

#include "SlicingOps.def"

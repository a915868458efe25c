#include "Layout.h"
#include "Window.h"

#include "llvm/ADT/StringExtras.h"

namespace baton::relay {
namespace {

struct Dimension {
  size_t axis;   // its position in the list of axes
  int64_t block; // 0 for a capital
};

} // namespace

std::string axesOf(StringRef layout) {
  std::string axes;
  llvm::copy_if(layout, std::back_inserter(axes), llvm::isUpper);
  return axes;
}

static FailureOr<SmallVector<Dimension>> parse(StringRef layout, StringRef axes,
                                               Reject reject) {
  SmallVector<Dimension> dimensions;
  std::string seen;
  bool valid = axesOf(layout).size() == axes.size();
  for (StringRef rest = layout; valid && !rest.empty(); rest = rest.substr(1)) {
    uint32_t block = 0;
    bool isBlock = !rest.consumeInteger(10, block);
    char letter = rest.empty() ? '\0' : rest.front();
    size_t axis = axes.find(llvm::toUpper(letter));
    valid = axis != StringRef::npos && !llvm::is_contained(seen, letter) &&
            (isBlock ? llvm::isLower(letter) && block : llvm::isUpper(letter));
    seen += letter;
    dimensions.push_back({axis, block});
  }
  if (valid)
    return dimensions;
  return reject.fail("layout \"", layout, "\" must name each of the axes ",
                     axes,
                     " once, with at most one block such as 16c for each");
}

FailureOr<Shape> logicalShape(Value tensor, StringRef layout, StringRef axes,
                              Reject reject) {
  auto dimensions = parse(layout, axes, reject);
  if (failed(dimensions))
    return failure();
  Shape stored = shapeOf(tensor), logical(axes.size(), 1);
  bool fits = stored.size() == dimensions->size();
  for (auto [dimension, extent] : llvm::zip(*dimensions, stored)) {
    auto [axis, block] = dimension;
    fits &= !block || areCompatible(extent, block);
    logical[axis] = product({logical[axis], block ? block : extent});
  }
  if (fits)
    return logical;
  return reject.fail("shape ", show(stored), " does not fit the layout \"",
                     layout, "\"");
}

Type storedType(ArrayRef<int64_t> logical, Type element, StringRef layout,
                StringRef axes, Reject reject) {
  auto dimensions = parse(layout, axes, reject);
  if (failed(dimensions))
    return {};
  Shape outer(logical), stored;
  for (auto [axis, block] : *dimensions) {
    if (!block || outer[axis] == kDynamic)
      continue;
    if (outer[axis] % block)
      return reject("the block of ", block, " in \"", layout,
                    "\" does not divide an extent of ", outer[axis]);
    outer[axis] /= block;
  }
  for (auto [axis, block] : *dimensions)
    stored.push_back(block ? block : outer[axis]);
  return RankedTensorType::get(stored, element);
}

FailureOr<Shape> imageShape(Value tensor, StringRef layout, size_t rank,
                            Reject reject) {
  FailureOr<Shape> shape =
      logicalShape(tensor, layout, "NC" + spatialAxes(rank), reject);
  if (failed(shape))
    return failure();
  if (layout.find_first_of("dhw") != StringRef::npos)
    return reject.fail("layout \"", layout, "\" blocks a spatial axis");
  if (llvm::is_contained(ArrayRef(*shape).drop_front(2), 0))
    return reject.fail("cannot sample an empty image");
  return shape;
}

} // namespace baton::relay

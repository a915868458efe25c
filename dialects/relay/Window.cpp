#include "Window.h"

namespace baton::relay {

static bool checkList(StringRef name, ArrayRef<int64_t> values, size_t count,
                      int64_t least, Reject reject) {
  // The upper bound keeps the arithmetic on extents from overflowing.
  auto inRange = [&](int64_t value) {
    return value >= least && value <= INT32_MAX;
  };
  if (values.size() == count && llvm::all_of(values, inRange))
    return true;
  reject(name, " must be ", count, " values from ", least, " to ", INT32_MAX,
         ", but is ", show(values));
  return false;
}

LogicalResult Window::verify(size_t rank, Reject reject) const {
  Shape knownSize = size;
  std::replace(knownSize.begin(), knownSize.end(), kDynamic, int64_t(1));
  return success(checkList("the window", knownSize, rank, 1, reject) &&
                 checkList("strides", strides, rank, 1, reject) &&
                 checkList("dilation", dilation, rank, 1, reject) &&
                 checkList("padding", padding, 2 * rank, 0, reject));
}

FailureOr<Shape> Window::slide(ArrayRef<int64_t> input, Reject reject) const {
  size_t rank = input.size();
  if (failed(verify(rank, reject)))
    return failure();
  Shape output(rank, kDynamic);
  for (size_t i = 0; i < rank; ++i) {
    if (input[i] == kDynamic || size[i] == kDynamic)
      continue;
    int64_t padded = input[i] + padding[i] + padding[rank + i];
    int64_t reach = dilation[i] * (size[i] - 1) + 1;
    int64_t room = padded - reach + (ceilMode ? strides[i] - 1 : 0);
    if (room < 0) {
      reject("a window that spans ", reach, " does not fit a padded extent of ",
             padded);
      return failure();
    }
    output[i] = room / strides[i] + 1;
  }
  return output;
}

} // namespace baton::relay

#include "Window.h"

#include "Checks.h"

namespace baton::relay {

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
    int64_t padded = sum({input[i], padding[i], padding[rank + i]});
    if (padded == kDynamic || size[i] == kDynamic)
      continue;
    int64_t reach = dilation[i] * (size[i] - 1) + 1;
    int64_t room = padded - reach;
    if (room <= (ceilMode ? -strides[i] : -1))
      return reject.fail("a window that spans ", reach,
                         " does not fit a padded extent of ", padded);
    bool hangsOver = ceilMode && room > 0 && room % strides[i];
    output[i] = room / strides[i] + 1 + hangsOver;
  }
  return output;
}

FailureOr<Shape> Window::spread(ArrayRef<int64_t> input,
                                ArrayRef<int64_t> extra, Reject reject) const {
  size_t rank = input.size();
  if (failed(verify(rank, reject)) ||
      !checkList("output_padding", extra, rank, 0, reject))
    return failure();
  Shape output(rank, kDynamic);
  for (size_t i = 0; i < rank; ++i) {
    if (size[i] == kDynamic)
      continue;
    int64_t reach = dilation[i] * (size[i] - 1) + 1;
    int64_t cropped = padding[i] + padding[rank + i];
    output[i] = sum({product({input[i], strides[i]}),
                     reach - strides[i] + extra[i] - cropped});
    if (output[i] != kDynamic && output[i] < 0)
      return reject.fail("would give an extent of ", output[i]);
  }
  return output;
}

} // namespace baton::relay

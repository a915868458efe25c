#ifndef BATON_RELAY_WINDOW_H
#define BATON_RELAY_WINDOW_H

#include "ShapeRules.h"

namespace baton::relay {

/// The sliding window of a convolution or a pool.
struct Window {
  Shape size, strides, dilation;
  Shape padding; // before each axis, then after each
  bool ceilMode = false;

  /// Checks that each list suits `rank` spatial axes.
  LogicalResult verify(size_t rank, Reject reject) const;

  /// How many positions the window takes along each axis of `input`.
  FailureOr<Shape> slide(ArrayRef<int64_t> input, Reject reject) const;

  /// The inverse: the extents that a window covers from `input` positions, less
  /// the padding, plus `extra`.
  FailureOr<Shape> spread(ArrayRef<int64_t> input, ArrayRef<int64_t> extra,
                          Reject reject) const;
};

/// "W", "HW" or "DHW".
inline std::string spatialAxes(size_t rank) {
  return StringRef("DHW").take_back(rank).str();
}

} // namespace baton::relay

#endif // BATON_RELAY_WINDOW_H

// Layouts say how a tensor's axes are stored, as in "NCHW16c": a capital is an
// axis, and "16c" is an inner block of 16 along C.

#ifndef BATON_RELAY_LAYOUT_H
#define BATON_RELAY_LAYOUT_H

#include "ShapeRules.h"

namespace baton::relay {

/// The capitals in `layout`.
std::string axesOf(StringRef layout);

/// The whole extent of each of `axes`, in that order, of a tensor in `layout`.
FailureOr<Shape> logicalShape(Value tensor, StringRef layout, StringRef axes,
                              Reject reject);

/// The inverse. Each block must divide its axis.
Type storedType(ArrayRef<int64_t> logical, Type element, StringRef layout,
                StringRef axes, Reject reject);

/// The logical shape, N and C first, of an image that is to be sampled. Its
/// `rank` spatial axes may be neither blocked nor empty.
FailureOr<Shape> imageShape(Value tensor, StringRef layout, size_t rank,
                            Reject reject);

} // namespace baton::relay

#endif // BATON_RELAY_LAYOUT_H

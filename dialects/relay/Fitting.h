// Checks that the ops of the functional language share. A type fits another if
// they are the same, but for extents that are `?` in one of them.

#ifndef BATON_RELAY_FITTING_H
#define BATON_RELAY_FITTING_H

#include "ShapeRules.h"

namespace baton::relay {

bool fits(TypeRange found, TypeRange wanted);

LogicalResult checkFits(Operation *op, const Twine &what, Type found,
                        Type wanted);

/// Checks the type that a region yields.
LogicalResult checkYield(Region &region, const Twine &name, Type result);

} // namespace baton::relay

#endif // BATON_RELAY_FITTING_H

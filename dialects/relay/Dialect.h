#ifndef BATON_RELAY_DIALECT_H
#define BATON_RELAY_DIALECT_H

#include "MLIRHeaders.h"

#include "Dialect.h.inc"

#endif // BATON_RELAY_DIALECT_H

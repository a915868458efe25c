#ifndef BATON_BATON_H
#define BATON_BATON_H

#include "MLIRHeaders.h"

#include "BatonDialect.h.inc"

#endif // BATON_BATON_H

#include "Checks.h"

#define GET_OP_CLASSES
#include "AnnotationOps.h.inc"

#define GET_OP_CLASSES
#include "AnnotationOps.cpp.inc"

void baton::relay::RelayDialect::registerAnnotationOps() {
  addOperations<
#define GET_OP_LIST
#include "AnnotationOps.cpp.inc"
      >();
}

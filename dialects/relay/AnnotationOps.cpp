#include "AnnotationOps.h"

#include "AnnotationOps.def"

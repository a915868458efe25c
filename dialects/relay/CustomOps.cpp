#include "CustomOps.h"

llvm::LogicalResult CustomOp::verify() {
  if (getOpName().empty())
    return emitOpError("needs the name of an operator");
  int64_t pattern = getOpPattern();
  if ((pattern < 0 || pattern > 4) && pattern != 8)
    return emitOpError("needs an op_pattern from 0 to 4, or 8, but has ")
           << pattern;
  return llvm::success();
}

#include "CustomOps.def"

#include "Statistics.h"

#include "llvm/Support/CommandLine.h"
#include "llvm/Support/raw_ostream.h"

namespace cl = llvm::cl;

static bool isReportWanted() {
  cl::Option *flag = cl::getRegisteredOptions().lookup("mlir-pass-statistics");
  return flag && static_cast<cl::opt<bool> *>(flag)->getValue();
}

void baton::Statistics::add(const Counts &counts) {
  for (const auto &[name, count] : counts)
    totals[name] += count;
}

baton::Statistics::~Statistics() {
  if (totals.empty() || !isReportWanted())
    return;
  llvm::errs() << passName << "\n";
  for (const auto &[name, description] : descriptions)
    llvm::errs() << "  (S) " << totals[name] << " " << name << " - "
                 << description << "\n";
}

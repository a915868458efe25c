#ifndef BATON_HOST_STATISTICS_H
#define BATON_HOST_STATISTICS_H

#include "llvm/ADT/StringRef.h"

#include <map>
#include <string>

namespace baton {

/// The counters of one pass in a pipeline, for `--mlir-pass-statistics`.
///
/// A release build of LLVM compiles `mlir::Pass::Statistic` away, and prints
/// only the report's heading, when the pipeline ends. These counters print
/// themselves when their pass is destroyed, which puts them under that heading.
class Statistics {
public:
  using Descriptions = std::map<std::string, std::string>;
  using Counts = std::map<std::string, int64_t>;

  Statistics(llvm::StringRef passName, const Descriptions &descriptions)
      : passName(passName), descriptions(descriptions) {}
  Statistics(const Statistics &) = delete;
  ~Statistics();

  /// Adds the counts of one run.
  void add(const Counts &counts);

private:
  llvm::StringRef passName;
  const Descriptions &descriptions;
  Counts totals;
};

} // namespace baton

#endif // BATON_HOST_STATISTICS_H

#include "run/pool/labels.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/metric/metric_traits.hpp"
#include "core/metric/scorer.hpp"
#include "core/util/parallel.hpp"
#include "cpu/backend.hpp"
#include "run/pool/process.hpp"

namespace shardboost {

bool wants_classes(const Params& params, const Switches& switches) {
  if (!is_custom(params.objective)) return is_classification(params.objective);
  return switches.classes > 1 || std::ranges::any_of(params.metrics, [](Metric metric) {
           return spec_of(metric).reads == Reading::classes;
         });
}

std::size_t count_class_indexes(const MatrixView& labels) {
  constexpr int kOther = 63;  // each lower bit stands for the label of its number
  keep_thread_limit();
  const auto mark = [&](std::uint64_t& seen, std::size_t row) {
    const double label = labels.at(row);
    const bool is_index = label >= 0 && label < kOther && label == static_cast<int>(label);
    seen |= std::uint64_t{1} << (is_index ? static_cast<int>(label) : kOther);
  };
  std::uint64_t all = 0;
  for (const std::uint64_t seen : tally_rows(labels.rows, all, mark)) all |= seen;
  const int count = std::countr_one(all);
  return count <= kOther && count == std::popcount(all) ? count : 0;
}

std::vector<double> score_rows(const Rows& rows, const Schema& schema, const Params& params,
                               std::span<const double> margins, bool local_rows) {
  limit_threads(0);
  LoneCommunicator alone;
  Communicator* ranks = local_rows ? launched_processes() : nullptr;
  LabeledRows labeled = rows.labeled();
  labeled.features = {.rows = rows.size(), .columns = 1};
  Schema classes;
  classes.features.resize(1);
  classes.classes = schema.classes;
  classes.targets = schema.targets;
  const Dataset data(ranks != nullptr ? *ranks : alone, classes, labeled);
  std::vector<double> counted;
  for (std::size_t start = 0; start < margins.size(); start += rows.size())
    append_counted(counted, labeled, margins.subspan(start, rows.size()));
  return score_margins(*make_cpu_backend(data.ranks(), default_threads()), data, params, counted);
}

}  // namespace shardboost

#include "run/data_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/params/wording.hpp"
#include "shardboost/error.hpp"

namespace shardboost {

std::vector<double> times_in(const Schema& schema, const LabeledRows& rows, std::size_t feature) {
  if (schema.is_category(feature)) {
    throw InputError(fmt::format(R"({} must hold dates or numbers, and "{}" is categorical)",
                                 option_name("time_column"), schema.features[feature]),
                     ErrorCode::bad_value, "time_column");
  }
  std::vector<double> times;
  scan_on_host(rows.features, rows.source, [&](std::size_t, const MatrixView& run) {
    for (std::size_t row = 0; row < run.rows; ++row) times.push_back(run.at(row, feature));
  });
  return times;
}

std::optional<std::string> find_dates_out_of_order(const Dataset& data) {
  const Schema& schema = data.schema();
  std::optional<std::string> found;
  for (std::size_t feature = 0; feature < schema.types.size(); ++feature) {
    if (schema.types[feature].kind != FeatureType::Kind::time) continue;
    std::vector<double> times;
    fail_together(data.ranks(), [&] { times = times_in(schema, data.training(), feature); });
    std::erase_if(times, [](double time) { return std::isnan(time); });
    // Each rank's first and last stand for its rows, unless those are out of order themselves.
    std::vector<double> ends;
    if (!times.empty())
      ends = std::ranges::is_sorted(times) ? std::vector{times.front(), times.back()} : std::vector{1.0, 0.0};
    if (std::ranges::is_sorted(concatenate_over_ranks<double>(data.ranks(), ends))) return std::nullopt;
    if (!found) found = schema.features[feature];
  }
  return found;
}

}  // namespace shardboost

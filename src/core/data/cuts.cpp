#include "core/data/cuts.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "core/data/binned_table.hpp"
#include "core/data/column_sorter.hpp"
#include "core/data/cut_sample.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kValuesAtOnce = std::size_t{1} << 21;

// At least `low` and under `high`; halfway where there is such a number.
double threshold_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  return (middle >= low && middle < high ? middle : low) + 0.0;
}

// A value that alone would fill a bin gets one, and the others share the remaining bins evenly.
std::vector<std::uint32_t> merge_bins(std::span<const std::uint32_t> rows, std::int64_t max_bin) {
  if (std::ssize(rows) <= max_bin) return {rows.begin(), rows.end()};
  const std::int64_t total = std::accumulate(rows.begin(), rows.end(), std::int64_t{0});
  const auto heavy = [&](std::size_t bin) { return rows[bin] * max_bin >= total; };
  std::int64_t light_rows = total;
  std::int64_t light_bins = max_bin;
  for (std::size_t bin = 0; bin < rows.size(); ++bin) {
    if (!heavy(bin)) continue;
    light_rows -= rows[bin];
    --light_bins;
  }

  std::vector<std::uint32_t> merged;
  merged.reserve(max_bin);
  std::uint32_t filled = 0;
  std::int64_t light_filled = 0;
  for (std::size_t bin = 0; bin < rows.size(); ++bin) {
    filled += rows[bin];
    const std::int64_t bins_left = max_bin - std::ssize(merged) - 1;
    if (bin + 1 == rows.size() || bins_left == 0) continue;
    if (!heavy(bin)) light_filled += rows[bin];
    const bool nearest_to_share = (2 * light_filled + rows[bin + 1]) * light_bins > 2 * light_rows;
    const bool bins_to_spare = std::cmp_less(rows.size() - bin - 2, bins_left);
    if (!heavy(bin) && !nearest_to_share && !bins_to_spare && !(heavy(bin + 1) && light_bins > 1)) continue;
    merged.push_back(std::exchange(filled, 0));
    light_bins -= heavy(bin) ? 0 : 1;
    light_rows -= std::exchange(light_filled, 0);
  }
  merged.push_back(filled);
  return merged;
}

FeatureCuts cut_column(std::span<double> values, int max_bin, ColumnSorter& sorter) {
  const std::span<const double> sorted = sorter.sort(values);
  const std::span<const std::uint32_t> distinct = sorter.count_distinct(sorted);
  FeatureCuts cuts{{},
                   distinct.size() > kLastBin ? merge_bins(merge_bins(distinct, kLastBin), max_bin)
                                              : merge_bins(distinct, max_bin)};
  for (std::size_t bin = 0, end = 0; bin + 1 < cuts.sampled_rows.size(); ++bin) {
    end += cuts.sampled_rows[bin];
    cuts.thresholds.push_back(threshold_between(sorted[end - 1], sorted[end]));
  }
  return cuts;
}

FeatureCuts coarsen_column(const FeatureCuts& fine, int max_bin) {
  FeatureCuts cuts{{}, merge_bins(fine.sampled_rows, max_bin), fine.codes};
  for (std::size_t bin = 0, fine_bins = 0; bin + 1 < cuts.sampled_rows.size(); ++bin) {
    for (std::uint32_t rows = 0; rows < cuts.sampled_rows[bin];) rows += fine.sampled_rows[fine_bins++];
    cuts.thresholds.push_back(fine.thresholds[fine_bins - 1]);
  }
  return cuts;
}

}  // namespace

Cuts find_cuts(const Dataset& data, int max_bin) {
  const CutSample sample(data);
  const int threads = default_threads();
  Cuts cuts(data.schema().features.size());
  const std::size_t at_once = std::min(cuts.size(), kValuesAtOnce / sample.rows());
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left uninitialised, so that threads share the page faults
  const auto values = std::make_unique_for_overwrite<double[]>(at_once * sample.rows());
  std::vector<ColumnSorter> sorters(threads);
  for (std::size_t first = 0; first < cuts.size(); first += at_once) {
    const std::size_t count = std::min(at_once, cuts.size() - first);
    sample.gather(first, count, values.get());
    parallel_for(count, threads, [&](std::size_t i, int worker) {
      cuts[first + i] =
          data.schema().is_category(first + i)
              ? FeatureCuts{{}, {0}, data.schema().types[first + i].codes()}
              : cut_column({&values[i * sample.rows()], sample.rows()}, max_bin, sorters[worker]);
    });
  }
  return cuts;
}

Cuts coarsen(const Cuts& fine, int max_bin) {
  Cuts coarse(fine.size());
  parallel_for(fine.size(), default_threads(),
               [&](std::size_t feature, int) { coarse[feature] = coarsen_column(fine[feature], max_bin); });
  return coarse;
}

}  // namespace shardboost

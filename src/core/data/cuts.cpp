#include "core/data/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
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

// Runs of neighbouring bins.
struct MergedBins {
  std::vector<std::uint32_t> rows;
  std::vector<std::uint32_t> last;  // the bin that ends each
};

// A value that alone would fill a bin gets one, and the others share the remaining bins evenly.
MergedBins merge_bins(std::span<const std::uint32_t> rows, std::int64_t max_bin) {
  if (std::ssize(rows) <= max_bin) {
    MergedBins same{{rows.begin(), rows.end()}, std::vector<std::uint32_t>(rows.size())};
    std::iota(same.last.begin(), same.last.end(), 0);
    return same;
  }
  const std::int64_t total = std::accumulate(rows.begin(), rows.end(), std::int64_t{0});
  const auto heavy = [&](std::size_t bin) { return rows[bin] * max_bin >= total; };
  std::int64_t light_rows = total;
  std::int64_t light_bins = max_bin;
  for (std::size_t bin = 0; bin < rows.size(); ++bin) {
    if (!heavy(bin)) continue;
    light_rows -= rows[bin];
    --light_bins;
  }

  MergedBins merged;
  merged.rows.reserve(max_bin);
  merged.last.reserve(max_bin);
  std::uint32_t filled = 0;
  std::int64_t light_filled = 0;
  for (std::size_t bin = 0; bin < rows.size(); ++bin) {
    filled += rows[bin];
    const std::int64_t bins_left = max_bin - std::ssize(merged.rows) - 1;
    if (bin + 1 == rows.size() || bins_left == 0) continue;
    if (!heavy(bin)) light_filled += rows[bin];
    const bool nearest_to_share = (2 * light_filled + rows[bin + 1]) * light_bins > 2 * light_rows;
    const bool bins_to_spare = std::cmp_less(rows.size() - bin - 2, bins_left);
    if (!heavy(bin) && !nearest_to_share && !bins_to_spare && !(heavy(bin + 1) && light_bins > 1)) continue;
    merged.rows.push_back(std::exchange(filled, 0));
    merged.last.push_back(bin);
    light_bins -= heavy(bin) ? 0 : 1;
    light_rows -= std::exchange(light_filled, 0);
  }
  merged.rows.push_back(filled);
  merged.last.push_back(rows.size() - 1);
  return merged;
}

FeatureCuts cut_between(const DistinctValues& column, int max_bin) {
  MergedBins bins = merge_bins(column.rows, column.rows.size() > kLastBin ? kLastBin : max_bin);
  MergedBins coarse = merge_bins(bins.rows, max_bin);
  FeatureCuts cuts{{}, std::move(coarse.rows)};
  for (std::size_t bin = 0; bin + 1 < coarse.last.size(); ++bin) {
    const std::uint32_t last = bins.last[coarse.last[bin]];
    cuts.thresholds.push_back(threshold_between(column.values[last], column.values[last + 1]));
  }
  return cuts;
}

// Where the rows outside the sample could hold other values than a column's few `seen` ones: just beside
// each, and among whole numbers at the neighbouring ones and a few more above, where the rare ones of a count
// lie.
std::vector<double> with_unseen_values(std::span<const double> seen) {
  constexpr std::size_t kFewWholeValues = 6;  // more of them are a count, which has no fractions
  const bool whole = std::ranges::all_of(seen, [](double value) { return value == std::floor(value); });
  double near = std::max(std::abs(seen.front()) / 512, 1e-30);
  if (seen.size() > 1) near = std::numeric_limits<double>::max();
  for (std::size_t i = 1; i < seen.size(); ++i) near = std::min(near, (seen[i] - seen[i - 1]) / 8);
  std::vector<double> values(seen.begin(), seen.end());
  for (const double value : seen) {
    if (whole) values.insert(values.end(), {value - 1, value + 1});
    if ((!whole || seen.size() <= kFewWholeValues) && std::isfinite(value))
      values.insert(values.end(), {value - near, value + near});
  }
  if (whole) values.insert(values.end(), {seen.back() + 2, seen.back() + 3});
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

// Finding the values that a sample missed would take a pass over the table. Bins that the sample leaves empty
// take none, and keep such a value apart from all that were seen.
FeatureCuts cut_with_spare_bins(const DistinctValues& column) {
  const std::vector<double> values = with_unseen_values(column.values);
  std::vector<std::uint32_t> rows(values.size());
  for (std::size_t i = 0; i < column.values.size(); ++i)
    rows[std::ranges::lower_bound(values, column.values[i]) - values.begin()] = column.rows[i];
  return cut_between({values, rows}, kLastBin);
}

FeatureCuts without_spare_bins(FeatureCuts cuts) {
  const std::vector<double> thresholds = std::exchange(cuts.thresholds, {});
  std::optional<std::size_t> previous;
  for (std::size_t bin = 0; bin < cuts.sampled_rows.size(); ++bin) {
    if (cuts.sampled_rows[bin] == 0) continue;
    if (previous) cuts.thresholds.push_back(thresholds[(*previous + bin - 1) / 2]);
    previous = bin;
  }
  std::erase(cuts.sampled_rows, 0U);
  return cuts;
}

FeatureCuts coarsen_column(const FeatureCuts& fine, int max_bin) {
  if (std::ssize(fine.sampled_rows) <= max_bin) return fine;
  FeatureCuts cuts = without_spare_bins(fine);
  MergedBins bins = merge_bins(cuts.sampled_rows, max_bin);
  for (std::size_t bin = 0; bin + 1 < bins.last.size(); ++bin)
    cuts.thresholds[bin] = cuts.thresholds[bins.last[bin]];
  cuts.thresholds.resize(bins.last.size() - 1);
  cuts.thresholds.shrink_to_fit();
  cuts.sampled_rows = std::move(bins.rows);
  return cuts;
}

FeatureCuts cut_column(const DistinctValues& column, int max_bin, bool spare_bins) {
  constexpr std::size_t kFewValues = 64;
  if (column.values.empty()) return {{}, {0}};
  if (!spare_bins || column.values.size() > kFewValues) return cut_between(column, max_bin);
  return coarsen_column(cut_with_spare_bins(column), max_bin);
}

}  // namespace

Cuts find_cuts(const Dataset& data, int max_bin, int rules_version) {
  const Schema& schema = data.schema();
  const CutSample sample(data, rules_version >= 2 && !data.training_weights().all_one);
  const bool spare_bins = rules_version >= 2 && std::cmp_less(sample.rows(), data.total_training_rows());
  const int threads = default_threads();
  Cuts cuts(schema.features.size());
  const std::size_t at_once = std::min(cuts.size(), kValuesAtOnce / sample.rows());
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left uninitialised, so that threads share the page faults
  const auto values = std::make_unique_for_overwrite<double[]>(at_once * sample.rows());
  std::vector<ColumnSorter> sorters(threads);
  for (std::size_t first = 0; first < cuts.size(); first += at_once) {
    const std::size_t count = std::min(at_once, cuts.size() - first);
    sample.gather(first, count, values.get());
    parallel_for(count, threads, [&](std::size_t i, int worker) {
      const std::size_t feature = first + i;
      const std::span column(&values[i * sample.rows()], sample.rows());
      const bool has_missing = std::ranges::any_of(column, [](double value) { return std::isnan(value); });
      const auto codes =
          static_cast<std::uint32_t>(schema.is_category(feature) ? schema.types[feature].codes() : 0);
      if (splits_by_sets(schema, feature, rules_version)) {
        cuts[feature] = {{}, {0}, codes};
      } else {
        cuts[feature] = cut_column(sorters[worker].distinct(column, sample.weights()), max_bin, spare_bins);
        cuts[feature].ordered_codes = codes;
      }
      cuts[feature].has_missing = has_missing;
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

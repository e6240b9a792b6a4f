#include "core/data/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/data/binned_table.hpp"
#include "core/data/column_sorter.hpp"
#include "core/data/cut_sample.hpp"
#include "core/util/interruption.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kBytesAtOnce = std::size_t{16} << 20;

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
  const auto heavy = static_cast<std::uint32_t>(divide_up(total, max_bin));
  std::uint32_t heavy_rows = 0;
  std::uint32_t heavy_bins = 0;
  for (const std::uint32_t own : rows) {
    heavy_rows += own >= heavy ? own : 0;
    heavy_bins += own >= heavy ? 1 : 0;
  }
  std::int64_t light_rows = total - heavy_rows;
  std::int64_t light_bins = max_bin - heavy_bins;

  MergedBins merged{std::vector<std::uint32_t>(max_bin), std::vector<std::uint32_t>(max_bin)};
  std::size_t bin = 0;
  std::int64_t made = 0;
  for (; made + 1 < max_bin; ++made, ++bin) {
    const std::size_t latest = rows.size() - (max_bin - made);  // which leaves one for each later run
    const std::uint32_t too_large = light_bins > 1 ? heavy : ~0U;
    std::int64_t light_filled = 0;
    for (; rows[bin] < heavy; ++bin) {
      light_filled += rows[bin];
      const bool nearest_to_share = (2 * light_filled + rows[bin + 1]) * light_bins > 2 * light_rows;
      if (nearest_to_share || bin >= latest || rows[bin + 1] >= too_large) break;
    }
    const bool ends_heavy = rows[bin] >= heavy;
    merged.rows[made] = light_filled + (ends_heavy ? rows[bin] : 0);
    merged.last[made] = bin;
    light_bins -= ends_heavy ? 0 : 1;
    light_rows -= light_filled;
  }
  merged.rows[made] = std::accumulate(rows.begin() + static_cast<std::ptrdiff_t>(bin), rows.end(), 0U);
  merged.last[made] = rows.size() - 1;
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

// Cuts one feature after another, on several threads.
class FeatureCutter {
 public:
  FeatureCutter(const Dataset& data, const CutSample& sample, int max_bin, int rules_version)
      : schema_(data.schema()),
        max_bin_(max_bin),
        rules_version_(rules_version),
        spare_bins_(rules_version >= 2 && std::cmp_less(sample.rows(), data.total_training_rows())),
        total_(sample.weights().empty() ? static_cast<double>(sample.rows()) : sum_of(sample.weights())),
        sorters_(default_threads()) {}

  template <class Value>
  FeatureCuts cut(std::size_t feature, std::span<Value> column, std::span<const std::uint32_t> weights,
                  int worker) {
    const auto codes =
        static_cast<std::uint32_t>(schema_.is_category(feature) ? schema_.types[feature].codes() : 0);
    if (splits_by_sets(schema_, feature, rules_version_))
      return {{}, {0}, codes, 0, std::ranges::any_of(column, [](Value value) { return std::isnan(value); })};
    const DistinctValues distinct = sorters_[worker].distinct(column, weights);
    FeatureCuts own = cut_column(distinct, max_bin_, spare_bins_);
    own.ordered_codes = codes;
    own.has_missing = distinct.has_missing;
    own.missing_share = 1 - sum_of(own.sampled_rows) / total_;
    return own;
  }

 private:
  static double sum_of(std::span<const std::uint32_t> rows) {
    return static_cast<double>(std::reduce(rows.begin(), rows.end(), std::int64_t{0}));
  }

  const Schema& schema_;
  int max_bin_;
  int rules_version_;
  bool spare_bins_;
  double total_;  // the sample's weight
  std::vector<ColumnSorter> sorters_;
};

template <class Value>
Cuts cut_dense_sample(Communicator& ranks, CutSample& sample, FeatureCutter& cutter, std::size_t features) {
  Cuts cuts{std::vector<FeatureCuts>(features), std::vector<std::uint32_t>(features)};
  std::iota(cuts.places.begin(), cuts.places.end(), 0);
  const std::size_t batches = divide_up(cuts.size(), kBytesAtOnce / sizeof(Value) / sample.rows());
  const std::size_t at_once = divide_up(cuts.size(), batches);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left uninitialised, so that threads share the page faults
  const auto values = std::make_unique_for_overwrite<Value[]>(at_once * sample.rows());
  for (std::size_t first = 0; first < cuts.size(); first += at_once) {
    const std::size_t count = std::min(at_once, cuts.size() - first);
    sample.gather(first, count, values.get());
    const auto cut_one = [&](std::size_t i, int worker) {
      const std::span column(&values[i * sample.rows()], sample.rows());
      cuts.distinct[first + i] = cutter.cut(first + i, column, sample.weights(), worker);
    };
    interruptibly(ranks, [&] { parallel_for(count, default_threads(), cut_one); });
  }
  return cuts;
}

// Numbers that are 1 wherever they are present have the same cuts if they are present as often.
Cuts cut_sparse_sample(const SparseSample& sample, FeatureCutter& cutter, const Schema& schema) {
  Cuts cuts{{}, std::vector<std::uint32_t>(schema.features.size())};
  std::vector<std::uint32_t> examples;  // a feature for each place
  std::unordered_map<std::uint32_t, std::uint32_t> place_by_ones;
  for (std::uint32_t feature = 0; feature < cuts.size(); ++feature) {
    const auto ones = schema.is_category(feature) ? std::nullopt : sample.weight_if_all_ones(feature);
    const auto next = static_cast<std::uint32_t>(examples.size());
    cuts.places[feature] = ones ? place_by_ones.try_emplace(*ones, next).first->second : next;
    if (cuts.places[feature] == next) examples.push_back(feature);
  }
  cuts.distinct.resize(examples.size());
  // Long columns tend to be neighbours, so a task takes features that lie far apart.
  const std::size_t tasks = std::min<std::size_t>(64 * default_threads(), examples.size());
  parallel_for(tasks, default_threads(), [&](std::size_t task, int worker) {
    for (std::size_t place = task; place < examples.size(); place += tasks) {
      const std::uint32_t feature = examples[place];
      cuts.distinct[place] = cutter.cut(feature, sample.values(feature), sample.weights(feature), worker);
    }
  });
  return cuts;
}

}  // namespace

Cuts find_cuts(const Dataset& data, int max_bin, int rules_version, std::size_t sample_bytes) {
  CutSample sample(data, rules_version >= 2 && !data.training_weights().all_one, sample_bytes);
  FeatureCutter cutter(data, sample, max_bin, rules_version);
  if (const std::optional<double> absent = agree_on_absent(data.ranks(), data.training().features)) {
    const SparseSample entries = sample.by_entries(*absent);
    Cuts cuts;
    interruptibly(data.ranks(), [&] { cuts = cut_sparse_sample(entries, cutter, data.schema()); });
    return cuts;
  }
  const auto cut = sample.holds_floats() ? cut_dense_sample<float> : cut_dense_sample<double>;
  return cut(data.ranks(), sample, cutter, data.schema().features.size());
}

Cuts coarsen(const Cuts& fine, int max_bin) {
  Cuts coarse{std::vector<FeatureCuts>(fine.distinct.size()), fine.places};
  parallel_for(fine.distinct.size(), default_threads(), [&](std::size_t place, int) {
    coarse.distinct[place] = coarsen_column(fine.distinct[place], max_bin);
  });
  return coarse;
}

}  // namespace shardboost

#include "core/data/cuts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <memory>
#include <numeric>
#include <span>
#include <unordered_map>
#include <utility>

#include "core/data/binned_table.hpp"
#include "core/data/column_sorter.hpp"
#include "core/data/cut_sample.hpp"
#include "core/data/missed_values.hpp"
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

FeatureCuts coarsen_column(FeatureCuts cuts, int max_bin) {
  if (std::ssize(cuts.sampled_rows) <= max_bin) return cuts;
  MergedBins bins = merge_bins(cuts.sampled_rows, max_bin);
  for (std::size_t bin = 0; bin + 1 < bins.last.size(); ++bin)
    cuts.thresholds[bin] = cuts.thresholds[bins.last[bin]];
  cuts.thresholds.resize(bins.last.size() - 1);
  cuts.thresholds.shrink_to_fit();
  cuts.sampled_rows = std::move(bins.rows);
  return cuts;
}

// To `cuts`, which have a bin for each `known` value, adds one of the least weight for each of `more`.
// Returns all the values.
std::vector<double> add_bins(FeatureCuts& cuts, std::span<const double> known, std::span<const double> more) {
  std::vector<double> values;
  std::ranges::set_union(known, more, std::back_inserter(values));
  std::vector<std::uint32_t> rows(values.size(), 1);
  for (std::size_t i = 0; i < known.size(); ++i)
    rows[std::ranges::lower_bound(values, known[i]) - values.begin()] = cuts.sampled_rows[i];
  cuts.thresholds = cut_between({values, rows}, kLastBin).thresholds;
  cuts.sampled_rows = std::move(rows);
  return values;
}

// Values close to each side of the `known` ones. Their bins keep all others apart from those.
std::vector<double> values_beside(std::span<const double> known) {
  constexpr double kShareOfGap = 1.0 / 512;
  std::vector<double> values;
  for (std::size_t i = 0; i < known.size(); ++i) {
    double gap = std::max(std::abs(known[i]), 1e-30);
    if (i > 0) gap = std::min(gap, known[i] - known[i - 1]);
    if (i + 1 < known.size()) gap = std::min(gap, known[i + 1] - known[i]);
    if (std::isfinite(gap))
      values.insert(values.end(), {known[i] - kShareOfGap * gap, known[i] + kShareOfGap * gap});
  }
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

// Cuts one feature after another, on several threads.
class FeatureCutter {
 public:
  FeatureCutter(const Dataset& data, const CutSample& sample, int max_bin, int rules_version)
      : data_(data),
        max_bin_(max_bin),
        rules_version_(rules_version),
        seeks_missed_(rules_version >= 2 && std::cmp_less(sample.rows(), data.total_training_rows())),
        total_(sample.weights().empty() ? static_cast<double>(sample.rows()) : sum_of(sample.weights())),
        sorters_(default_threads()) {}

  // Each of `distinct` places in the cuts must then be cut() once.
  void begin(std::vector<std::uint32_t> places, std::size_t distinct) {
    cuts_ = {std::vector<FeatureCuts>(distinct), std::move(places)};
    known_ = {std::vector<std::vector<double>>(distinct), cuts_.places};
  }

  template <class Value>
  void cut(std::size_t feature, std::span<Value> column, std::span<const std::uint32_t> weights, int worker) {
    const Schema& schema = data_.schema();
    const std::uint32_t place = cuts_.places[feature];
    FeatureCuts& own = cuts_.distinct[place];
    const auto codes =
        static_cast<std::uint32_t>(schema.is_category(feature) ? schema.types[feature].codes() : 0);
    if (splits_by_sets(schema, feature, rules_version_)) {
      own = {{}, {0}, codes, 0, std::ranges::any_of(column, [](Value value) { return std::isnan(value); })};
      return;
    }
    const DistinctValues distinct = sorters_[worker].distinct(column, weights);
    const bool has_few = seeks_missed_ && distinct.values.size() <= KnownValues::kMost;
    own = distinct.values.empty() ? FeatureCuts{{}, {0}}
                                  : cut_between(distinct, has_few ? int{kLastBin} : max_bin_);
    own.ordered_codes = codes;
    own.has_missing = distinct.has_missing;
    own.missing_share = 1 - sum_of(own.sampled_rows) / total_;
    if (!has_few) return;
    // The rare columns of a sparse table mostly hold ones. Supposing so lets them share their cuts.
    const bool is_blank = std::ranges::all_of(distinct.values, [](double value) { return value == 0; });
    known_.lists[place] = is_blank ? add_bins(own, distinct.values, std::array{1.0})
                                   : std::vector(distinct.values.begin(), distinct.values.end());
  }

  // Collective. Gives bins to the values that the sample missed.
  Cuts finish() {
    const std::vector<MissedValues> missed = find_missed_values(data_, known_);
    std::vector<std::uint32_t> users(cuts_.distinct.size());
    for (const std::uint32_t place : cuts_.places) ++users[place];
    std::vector<const std::vector<double>*> known;
    for (const MissedValues& own : missed) {
      std::uint32_t& place = cuts_.places[own.feature];
      known.push_back(&known_.lists[place]);
      if (--users[place] == 0) continue;
      cuts_.distinct.push_back(cuts_.distinct[place]);
      place = cuts_.distinct.size() - 1;
    }
    parallel_ranges(missed.size(), kFeaturesPerTask, default_threads(),
                    [&](std::size_t begin, std::size_t end, int) {
                      for (std::size_t i = begin; i < end; ++i) {
                        add_bins(cuts_.distinct[cuts_.places[missed[i].feature]], *known[i],
                                 missed[i].values.empty() ? values_beside(*known[i]) : missed[i].values);
                      }
                    });
    for (FeatureCuts& own : cuts_.distinct) own = coarsen_column(std::move(own), max_bin_);
    return std::move(cuts_);
  }

 private:
  static constexpr std::size_t kFeaturesPerTask = 256;

  static double sum_of(std::span<const std::uint32_t> rows) {
    return static_cast<double>(std::reduce(rows.begin(), rows.end(), std::int64_t{0}));
  }

  const Dataset& data_;
  int max_bin_;
  int rules_version_;
  bool seeks_missed_;
  double total_;  // the sample's weight
  std::vector<ColumnSorter> sorters_;
  Cuts cuts_;
  KnownValues known_;
};

template <class Value>
void cut_dense_sample(Communicator& ranks, CutSample& sample, FeatureCutter& cutter, std::size_t features) {
  std::vector<std::uint32_t> places(features);
  std::iota(places.begin(), places.end(), 0);
  cutter.begin(std::move(places), features);
  const std::size_t batches = divide_up(features, kBytesAtOnce / sizeof(Value) / sample.rows());
  const std::size_t at_once = divide_up(features, batches);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left uninitialised, so that threads share the page faults
  const auto values = std::make_unique_for_overwrite<Value[]>(at_once * sample.rows());
  for (std::size_t first = 0; first < features; first += at_once) {
    const std::size_t count = std::min(at_once, features - first);
    sample.gather(first, count, values.get());
    const auto cut_one = [&](std::size_t i, int worker) {
      const std::span column(&values[i * sample.rows()], sample.rows());
      cutter.cut(first + i, column, sample.weights(), worker);
    };
    interruptibly(ranks, [&] { parallel_for(count, default_threads(), cut_one); });
  }
}

// Numbers that are 1 wherever they are present have the same cuts if they are present as often.
void cut_sparse_sample(const SparseSample& sample, FeatureCutter& cutter, const Schema& schema) {
  std::vector<std::uint32_t> places(schema.features.size());
  std::vector<std::uint32_t> examples;  // a feature for each place
  std::unordered_map<std::uint32_t, std::uint32_t> place_by_ones;
  for (std::uint32_t feature = 0; feature < places.size(); ++feature) {
    const auto ones = schema.is_category(feature) ? std::nullopt : sample.weight_if_all_ones(feature);
    const auto next = static_cast<std::uint32_t>(examples.size());
    places[feature] = ones ? place_by_ones.try_emplace(*ones, next).first->second : next;
    if (places[feature] == next) examples.push_back(feature);
  }
  cutter.begin(std::move(places), examples.size());
  // Long columns tend to be neighbours, so a task takes features that lie far apart.
  const std::size_t tasks = std::min<std::size_t>(64 * default_threads(), examples.size());
  parallel_for(tasks, default_threads(), [&](std::size_t task, int worker) {
    for (std::size_t place = task; place < examples.size(); place += tasks) {
      const std::uint32_t feature = examples[place];
      cutter.cut(feature, sample.values(feature), sample.weights(feature), worker);
    }
  });
}

}  // namespace

Cuts find_cuts(const Dataset& data, int max_bin, int rules_version, std::size_t sample_bytes) {
  CutSample sample(data, rules_version >= 2 && !data.training_weights().all_one, sample_bytes);
  FeatureCutter cutter(data, sample, max_bin, rules_version);
  if (const std::optional<double> absent = agree_on_absent(data.ranks(), data.training().features)) {
    const SparseSample entries = sample.by_entries(*absent);
    interruptibly(data.ranks(), [&] { cut_sparse_sample(entries, cutter, data.schema()); });
  } else {
    const auto cut = sample.holds_floats() ? cut_dense_sample<float> : cut_dense_sample<double>;
    cut(data.ranks(), sample, cutter, data.schema().features.size());
  }
  return cutter.finish();
}

Cuts coarsen(const Cuts& fine, int max_bin) {
  Cuts coarse{std::vector<FeatureCuts>(fine.distinct.size()), fine.places};
  parallel_for(fine.distinct.size(), default_threads(), [&](std::size_t place, int) {
    coarse.distinct[place] = coarsen_column(fine.distinct[place], max_bin);
  });
  return coarse;
}

}  // namespace shardboost

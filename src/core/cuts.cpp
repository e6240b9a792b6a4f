#include "core/cuts.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "core/binned_table.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"

namespace shardboost {
namespace {

constexpr std::int64_t kSampleValues = std::int64_t{1} << 26;
constexpr std::int64_t kFewestSampleRows = std::int64_t{1} << 15;
constexpr std::int64_t kMostSampleRows = std::int64_t{1} << 17;
constexpr std::size_t kValuesAtOnce = std::size_t{1} << 21;

struct Sample {
  std::size_t total_rows = 0;
  std::vector<RowIndex> own_rows;
};

// One row, chosen by hash, from each of equal runs of the whole table.
Sample choose_sample(const Dataset& data) {
  const auto features = static_cast<std::int64_t>(data.schema().features.size());
  const std::int64_t total = data.total_training_rows();
  const std::int64_t size =
      std::min(total, std::clamp(kSampleValues / features, kFewestSampleRows, kMostSampleRows));
  Sample sample{static_cast<std::size_t>(size), {}};
  for (std::int64_t i = 0; i < size; ++i) {
    const std::int64_t start = i * total / size;
    const std::int64_t length = (i + 1) * total / size - start;
    const auto within = static_cast<std::int64_t>(hash_of(key_for(Purpose::cut_sample, 0), i) % length);
    const std::int64_t row = start + within - data.first_row();
    if (row >= 0 && std::cmp_less(row, data.training().size())) sample.own_rows.push_back(row);
  }
  return sample;
}

// This rank's rows of the sample. `storage` holds them if the table is not in host memory.
MatrixView view_sample(const LabeledRows& rows, Sample& sample, std::vector<double>& storage) {
  MatrixView view = rows.features;
  if (view.picked_rows != nullptr) {
    for (RowIndex& row : sample.own_rows) row = view.picked_rows[row];
  }
  view.rows = sample.own_rows.size();
  view.picked_rows = sample.own_rows.data();
  if (rows.source == nullptr || view.rows == 0) return view;
  storage = rows.source->gather(sample.own_rows);
  return MatrixView::row_major(storage.data(), view.rows, view.columns);
}

// Fills `values` with [feature][row of the sample], for `count` features from `first`.
void gather_sample(const Dataset& data, const Sample& sample, const MatrixView& features, std::size_t first,
                   std::size_t count, double* values) {
  const std::size_t own = features.rows;
  constexpr std::size_t kRowsInCache = 64;
  parallel_ranges(own, kRowsInCache, default_threads(), [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t feature = 0; feature < count; ++feature) {
      for (std::size_t i = begin; i < end; ++i) values[feature * own + i] = features.at(i, first + feature);
    }
  });
  if (data.ranks().size() == 1) return;

  std::size_t filled = 0;
  for (const Bytes& part : data.ranks().allgather(std::as_bytes(std::span(values, count * own)))) {
    const std::size_t rows = part.size() / sizeof(double) / count;
    for (std::size_t feature = 0; feature < count && rows > 0; ++feature) {
      std::memcpy(values + feature * sample.total_rows + filled, &part[feature * rows * sizeof(double)],
                  rows * sizeof(double));
    }
    filled += rows;
  }
}

// At least `low` and under `high`; halfway where there is such a number.
double threshold_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  return (middle >= low && middle < high ? middle : low) + 0.0;
}

// Sorts a column's sample, less its missing values. Its buffers serve one column after another.
class ColumnSorter {
 public:
  // A radix sort by magnitude: values that were floats end in zeros, and those digits need no pass.
  std::span<const double> sort(std::span<double> values) {
    std::size_t count = 0;
    std::uint64_t any_bits = 0;
    for (const double value : values) {
      values[count] = value + 0.0;
      any_bits |= std::isnan(value) ? 0 : bits_as<std::uint64_t>(value);
      count += std::isnan(value) ? 0 : 1;
    }
    values = values.first(count);
    if (count < kBuckets / 8) {
      std::ranges::sort(values);
      return values;
    }
    spare_.resize(count);
    std::span<double> spare = spare_;
    for (int shift = std::countr_zero(any_bits); shift < 64; shift += kDigitBits) {
      sort_by_digit(values, spare, shift);
      std::swap(values, spare);
    }
    const auto negatives = std::ranges::partition_point(values, [](double value) { return value >= 0; });
    std::copy(values.begin(), negatives, std::reverse_copy(negatives, values.end(), spare.begin()));
    return spare;
  }

  // How often each distinct value of `sorted` occurs.
  std::span<const std::uint32_t> count_distinct(std::span<const double> sorted) {
    counts_.resize(sorted.size() + 1);
    std::size_t distinct = 0;
    counts_[0] = 0;
    for (std::size_t i = 0, first = 0; i < sorted.size(); ++i) {
      const bool starts = i > 0 && sorted[i] != sorted[i - 1];
      distinct += starts ? 1 : 0;
      first = starts ? i : first;
      counts_[distinct] = i + 1 - first;
    }
    return std::span(counts_).first(distinct + 1);
  }

 private:
  static constexpr int kDigitBits = 12;
  static constexpr std::size_t kBuckets = std::size_t{1} << kDigitBits;

  static void sort_by_digit(std::span<const double> from, std::span<double> to, int shift) {
    const auto digit_of = [shift](double value) {
      return (bits_as<std::uint64_t>(value) >> shift) % kBuckets;
    };
    std::array<std::uint32_t, kBuckets> places{};
    for (const double value : from) ++places[digit_of(value)];
    std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
    for (const double value : from) to[places[digit_of(value)]++] = value;
  }

  std::vector<double> spare_;
  std::vector<std::uint32_t> counts_;
};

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
  Sample sample = choose_sample(data);
  std::vector<double> storage;
  MatrixView own;
  fail_together(data.ranks(), [&] { own = view_sample(data.training(), sample, storage); });
  const int threads = default_threads();
  Cuts cuts(data.schema().features.size());
  const std::size_t at_once = std::min(cuts.size(), kValuesAtOnce / sample.total_rows);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left uninitialised, so that threads share the page faults
  const auto values = std::make_unique_for_overwrite<double[]>(at_once * sample.total_rows);
  std::vector<ColumnSorter> sorters(threads);
  for (std::size_t first = 0; first < cuts.size(); first += at_once) {
    const std::size_t count = std::min(at_once, cuts.size() - first);
    gather_sample(data, sample, own, first, count, values.get());
    parallel_for(count, threads, [&](std::size_t i, int worker) {
      cuts[first + i] =
          data.schema().is_category(first + i)
              ? FeatureCuts{{}, {0}, data.schema().types[first + i].codes()}
              : cut_column({&values[i * sample.total_rows], sample.total_rows}, max_bin, sorters[worker]);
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

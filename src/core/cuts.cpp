#include "core/cuts.hpp"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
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
constexpr std::int64_t kMostSampleRows = std::int64_t{1} << 18;
constexpr std::size_t kValuesAtOnce = std::size_t{1} << 22;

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

// Fills `values` with [feature][row of the sample], for `count` features from `first`.
void gather_sample(const Dataset& data, const Sample& sample, std::size_t first, std::size_t count,
                   double* values) {
  const MatrixView& features = data.training().features;
  const std::size_t own = sample.own_rows.size();
  constexpr std::size_t kRowsInCache = 64;
  parallel_ranges(own, kRowsInCache, default_threads(), [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t feature = 0; feature < count; ++feature) {
      for (std::size_t i = begin; i < end; ++i)
        values[feature * own + i] = features.at(sample.own_rows[i], first + feature);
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

// A bin for each distinct value. Reorders `values`.
void find_distinct(std::span<double> values, FeatureCuts& cuts) {
  const auto end =
      std::remove_if(values.begin(), values.end(), [](double value) { return std::isnan(value); });
  boost::sort::pdqsort_branchless(values.begin(), end);
  cuts.thresholds.clear();
  cuts.sampled_rows.assign(1, 0);
  for (auto value = values.begin(); value != end; ++value) {
    if (value != values.begin() && value[-1] != *value) {
      cuts.thresholds.push_back(threshold_between(value[-1], *value));
      cuts.sampled_rows.push_back(0);
    }
    ++cuts.sampled_rows.back();
  }
}

// A value that alone would fill a bin gets one, and the others share the remaining bins evenly.
FeatureCuts merge_bins(const FeatureCuts& fine, std::int64_t max_bin) {
  const std::vector<std::uint32_t>& rows = fine.sampled_rows;
  if (std::ssize(rows) <= max_bin) return fine;
  const std::int64_t total = std::accumulate(rows.begin(), rows.end(), std::int64_t{0});
  const auto heavy = [&](std::size_t bin) { return rows[bin] * max_bin >= total; };
  std::int64_t light_rows = total;
  std::int64_t light_bins = max_bin;
  for (std::size_t bin = 0; bin < rows.size(); ++bin) {
    if (!heavy(bin)) continue;
    light_rows -= rows[bin];
    --light_bins;
  }

  FeatureCuts merged{{}, {0}};
  std::int64_t light_filled = 0;
  for (std::size_t bin = 0; bin < rows.size(); ++bin) {
    merged.sampled_rows.back() += rows[bin];
    const std::int64_t bins_left = max_bin - std::ssize(merged.sampled_rows);
    if (bin + 1 == rows.size() || bins_left == 0) continue;
    if (!heavy(bin)) light_filled += rows[bin];
    const bool nearest_to_share = (2 * light_filled + rows[bin + 1]) * light_bins > 2 * light_rows;
    const bool bins_to_spare = std::cmp_less(rows.size() - bin - 2, bins_left);
    if (!heavy(bin) && !nearest_to_share && !bins_to_spare && !(heavy(bin + 1) && light_bins > 1)) continue;
    merged.thresholds.push_back(fine.thresholds[bin]);
    merged.sampled_rows.push_back(0);
    light_bins -= heavy(bin) ? 0 : 1;
    light_rows -= std::exchange(light_filled, 0);
  }
  return merged;
}

}  // namespace

Cuts find_cuts(const Dataset& data, int max_bin) {
  const Sample sample = choose_sample(data);
  const int threads = default_threads();
  Cuts cuts(data.schema().features.size());
  const std::size_t at_once = std::min(cuts.size(), kValuesAtOnce / sample.total_rows);
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): left uninitialised, so that threads share the page faults
  const auto values = std::make_unique_for_overwrite<double[]>(at_once * sample.total_rows);
  std::vector<FeatureCuts> distinct(threads);
  for (std::size_t first = 0; first < cuts.size(); first += at_once) {
    const std::size_t count = std::min(at_once, cuts.size() - first);
    gather_sample(data, sample, first, count, values.get());
    parallel_for(count, threads, [&](std::size_t i, int worker) {
      FeatureCuts finest = std::move(distinct[worker]);
      find_distinct({&values[i * sample.total_rows], sample.total_rows}, finest);
      cuts[first + i] = finest.sampled_rows.size() > kLastBin
                            ? merge_bins(merge_bins(finest, kLastBin), max_bin)
                            : merge_bins(finest, max_bin);
      distinct[worker] = std::move(finest);
    });
  }
  return cuts;
}

Cuts coarsen(const Cuts& fine, int max_bin) {
  Cuts coarse(fine.size());
  parallel_for(fine.size(), default_threads(),
               [&](std::size_t feature, int) { coarse[feature] = merge_bins(fine[feature], max_bin); });
  return coarse;
}

}  // namespace shardboost

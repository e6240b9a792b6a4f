#include "core/data/sparse_sample.hpp"

#include <array>
#include <numeric>

#include "core/util/interruption.hpp"

namespace shardboost {
namespace {

struct SampledEntry {
  double value;
  std::uint32_t feature;
  std::uint32_t weight;
};

// Of this rank's rows. Flags and counts are mostly 1, so all of a feature's ones become one entry.
std::vector<SampledEntry> sampled_entries(const MatrixView& own, const FeatureSource* source, double absent,
                                          std::span<const std::uint32_t> weights) {
  std::vector<SampledEntry> entries;
  std::vector<std::uint32_t> ones(own.columns);
  scan_on_host(own, source, [&](std::size_t first, const MatrixView& run) {
    const bool by_entries = run.is_sparse() && is_same_value(run.sparse().absent, absent);
    for (std::size_t row = 0; row < run.rows; ++row) {
      const std::uint32_t weight = weights.empty() ? 1 : weights[first + row];
      const auto add = [&, counts = ones.data()](std::uint32_t feature, double value) {
        if (value == 1) {
          counts[feature] += weight;
        } else if (!is_same_value(value, absent)) {
          entries.push_back({value, feature, weight});
        }
      };
      if (by_entries) {
        for_each_entry(run, row, add);
      } else {
        for (std::uint32_t feature = 0; feature < run.columns; ++feature) add(feature, run.at(row, feature));
      }
    }
  });
  for (std::uint32_t feature = 0; feature < ones.size(); ++feature) {
    if (ones[feature] != 0) entries.push_back({1, feature, ones[feature]});
  }
  return entries;
}

}  // namespace

SparseSample::SparseSample(Communicator& ranks, const MatrixView& own, const FeatureSource* source,
                           double absent, std::span<const std::uint32_t> weights)
    : absent_(absent) {
  const auto own_rows = static_cast<std::int64_t>(own.rows);
  const std::int64_t first_own = sum_over_earlier_ranks(ranks, std::array{own_rows}).front();
  const std::int64_t total = weights.empty() ? reduce_over_ranks(ranks, own_rows, Reduction::sum)
                                             : std::reduce(weights.begin(), weights.end(), std::int64_t{0});
  std::vector<SampledEntry> entries;
  interruptibly(ranks, [&] {
    entries = sampled_entries(own, source, absent, weights.subspan(weights.empty() ? 0 : first_own));
  });
  if (ranks.size() > 1) entries = concatenate_over_ranks<SampledEntry>(ranks, entries);

  const auto features = reduce_over_ranks(ranks, static_cast<std::int64_t>(own.columns), Reduction::max);
  starts_.assign(features + 1, 1);  // room for the absent value
  for (const SampledEntry& entry : entries) ++starts_[entry.feature];
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), std::size_t{0});
  ends_ = starts_;
  values_.resize(starts_.back());
  weights_.resize(starts_.back());
  const auto place = [&](const SampledEntry& entry) {
    const std::size_t at = ends_[entry.feature]++;
    values_[at] = entry.value;
    weights_[at] = entry.weight;
  };
  std::ranges::for_each(entries, place);
  for (std::uint32_t feature = 0; feature < features; ++feature) {
    const std::span<const std::uint32_t> present = this->weights(feature);
    const std::int64_t rest = total - std::reduce(present.begin(), present.end(), std::int64_t{0});
    if (rest > 0) place({absent, feature, static_cast<std::uint32_t>(rest)});
  }
}

std::optional<std::uint32_t> SparseSample::weight_if_all_ones(std::size_t feature) const {
  std::uint32_t ones = 0;
  for (std::size_t i = starts_[feature]; i < ends_[feature]; ++i) {
    if (values_[i] != 1 && !is_same_value(values_[i], absent_)) return std::nullopt;
    ones += values_[i] == 1 ? weights_[i] : 0;
  }
  return ones;
}

}  // namespace shardboost

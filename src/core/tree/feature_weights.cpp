#include "core/tree/feature_weights.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>

#include "core/util/math.hpp"

namespace shardboost {
namespace {

// Chances in proportion to the weights, none above `certain`, that sum to `drawn` certainties.
std::vector<std::uint32_t> inclusion_chances(std::span<const double> weights, std::uint32_t drawn,
                                             std::uint32_t certain) {
  std::vector<std::size_t> heaviest_first(weights.size());
  std::iota(heaviest_first.begin(), heaviest_first.end(), 0);
  std::ranges::stable_sort(heaviest_first, std::greater(), [&](std::size_t i) { return weights[i]; });
  std::vector<double> from_here(weights.size() + 1);
  for (std::size_t i = weights.size(); i-- > 0;) from_here[i] = from_here[i + 1] + weights[heaviest_first[i]];

  std::vector<std::uint32_t> chances(weights.size());
  std::int64_t left = std::int64_t{drawn} * certain;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    const auto fair =
        static_cast<std::int64_t>(static_cast<double>(left) * (weights[heaviest_first[i]] / from_here[i]));
    const std::int64_t least = left - static_cast<std::int64_t>(weights.size() - 1 - i) * certain;
    left -= chances[heaviest_first[i]] = std::min<std::int64_t>(std::max(fair, least), certain);
  }
  return chances;
}

}  // namespace

std::vector<std::uint32_t> draw_weighted_features(FeatureSample& sample, std::span<const double> weights,
                                                  std::span<const std::uint32_t> places) {
  constexpr double kLeastShare = 1e-9;  // so that a feature of weight 0 comes last, but can fill the sample
  const double heaviest = std::ranges::max(weights);
  const auto weight_of = [&](std::uint32_t feature) {
    return std::max(weights[feature] / heaviest, kLeastShare);
  };
  const auto features = static_cast<std::uint32_t>(weights.size());
  // In a race of exponential times, the first to finish are a sample without replacement.
  std::vector<std::pair<double, std::uint32_t>> race;
  for (std::uint32_t feature = 0; feature < features; ++feature) {
    if (!places.empty() && places[feature] >= features) continue;
    race.emplace_back(-portable_log(1 - unit_interval(hash_of(~sample.key, feature))) / weight_of(feature),
                      feature);
  }
  std::ranges::sort(race);

  std::vector<std::uint32_t> drawn(features, features);
  std::vector<double> drawn_weights(sample.by_tree);
  for (std::uint32_t place = 0; place < sample.by_tree; ++place) {
    drawn[race[place].second] = place;
    drawn_weights[place] = weight_of(race[place].second);
  }
  sample.allowed = sample.by_tree;
  if (sample.by_node == sample.by_tree) return drawn;

  const std::uint32_t next_draw = sample.by_depth < sample.by_tree ? sample.by_depth : sample.by_node;
  sample.certain = (1U << 31) / std::bit_ceil(next_draw + 1);
  drawn.push_back(0);
  for (const std::uint32_t chance : inclusion_chances(drawn_weights, next_draw, sample.certain))
    drawn.push_back(drawn.back() + chance);
  return drawn;
}

}  // namespace shardboost

#pragma once

#include <cstdint>

#include "core/tree/feature_sample.hpp"
#include "core/tree/goss.hpp"
#include "core/tree/tree_state.hpp"

namespace shardboost {

// From 1 to `last`, or 1 if that is 0.
SHARDBOOST_HD std::uint32_t drawn_up_to(std::uint32_t last, std::uint32_t draw) {
  return 1 + static_cast<std::uint32_t>(std::uint64_t{last} * draw >> 32);
}

// The categorical parameters.
struct LevelRules {
  std::uint32_t most_for_one_hot = 0;
  std::uint32_t most_listed = 0;
  std::int32_t min_group_rows = 0;
  std::int32_t min_level_rows = 1;
  double min_level_hessian = 0;
  double smoothing = 0;
  double full_lambda = 0;
  std::uint32_t full_lambda_levels = 0;
  const std::uint32_t* feature_bins = nullptr;  // as in BinnedTable

  // The fewer levels there are to choose among, the less gain a split can find in noise.
  [[nodiscard]] SHARDBOOST_HD double lambda(std::uint32_t feature) const {
    const std::uint32_t levels = feature_bins[feature] - 1;
    if (levels >= full_lambda_levels) return full_lambda;
    const double share = static_cast<double>(levels) / full_lambda_levels;
    return full_lambda * share * share;
  }
};

// Which features may meet on a path from the root.
struct Interactions {
  const std::uint64_t* masks = nullptr;  // [feature][word], a bit for each set that it is in
  std::uint32_t words = 0;               // 0 if there are no constraints

  [[nodiscard]] SHARDBOOST_HD bool allows(const Node* nodes, NodeIndex node, std::uint32_t feature) const {
    for (std::uint32_t word = 0; word < words; ++word) {
      std::uint64_t sets = masks[std::size_t{feature} * words + word];
      bool alone = true;
      for (NodeIndex at = node; at != 0; at = nodes[at].parent) {
        const std::uint32_t above = nodes[nodes[at].parent].split.condition.feature;
        sets &= masks[std::size_t{above} * words + word];
        alone = alone && above == feature;
      }
      if (sets != 0 || alone) return true;
    }
    return words == 0;
  }
};

// One tree to grow, in the round of one job.
struct TreeTask {
  Loss loss;
  bool unit_hessian = false;
  bool follow_held_out = false;
  bool sample_rows = false;
  bool samples_by_class = false;
  bool by_depth = false;  // under a limit on leaves, shallow nodes are split first
  bool centers_thresholds = false;
  bool bounded = false;  // see Guard
  bool extra_trees = false;
  std::uint32_t output = 0;
  std::uint32_t outputs = 1;
  std::uint32_t vector_size = 1;  // the outputs, if they share their splits
  std::uint32_t max_depth = 0;
  std::uint32_t max_splits = 0;  // 0 if no limit on leaves can bind
  std::uint32_t top_places = 0;  // for lambdarank
  double learning_rate = 0;
  double largest_step = 0;  // infinite if there is no limit
  double path_smooth = 0;
  Regularization limits;
  LevelRules levels;
  Interactions interactions;
  const std::int8_t* directions = nullptr;
  Goss goss;
  std::uint64_t rounding_key = 0;
  std::uint64_t extra_key = 0;
  std::uint64_t row_sample_key = 0;
  std::uint64_t row_sample_bound = 0;       // rows whose hash is below this are in the bag
  std::uint64_t positive_sample_bound = 0;  // in its place for the last class, if samples_by_class
  FeatureSample features;
  const Role* roles = nullptr;
  const double* labels = nullptr;  // this output's
  const double* fitted = nullptr;  // the margins that the tree is to correct
  double* margins = nullptr;  // and those that it adds to, which are the same unless it is part of a forest
  const double* normalizers = nullptr;
  const double* class_weights = nullptr;
  Derivatives* stored = nullptr;  // by row; null if they are worked out whenever they are needed
  TreeScratch scratch;

  // Under extra_trees, the bits that pick a node's one split of a feature. They are never 0, and else always.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t draw(std::uint32_t feature, std::uint64_t path) const {
    if (!extra_trees) return 0;
    const std::uint32_t place = features.places != nullptr ? features.places[feature] : feature;
    return static_cast<std::uint32_t>(hash_of(extra_key ^ mix(path), place)) | 1;
  }

  // The threshold that they pick for a numeric feature, among all of the table's.
  [[nodiscard]] SHARDBOOST_HD std::uint32_t drawn_bin(std::uint32_t feature, std::uint64_t path) const {
    return drawn_up_to(levels.feature_bins[feature] - 2, draw(feature, path));
  }

  // Where a node's rows skip from `bin` to `next_bin`, every threshold between divides them alike. The middle
  // one is the best guess for rows that were not seen.
  [[nodiscard]] SHARDBOOST_HD std::uint16_t threshold_bin(std::uint32_t bin, std::uint32_t next_bin) const {
    const bool moves = centers_thresholds && bin != kLastBin && next_bin != kNoBin;
    return static_cast<std::uint16_t>(moves ? (bin + next_bin - 1) / 2 : bin);
  }
};

}  // namespace shardboost

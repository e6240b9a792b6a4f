#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/boosting/trainer.hpp"

namespace shardboost {

// The numbers of features to try, from all down to `fewest`.
std::vector<std::size_t> elimination_sizes(std::size_t features, std::size_t step, std::size_t fewest);

// What recursive feature elimination found.
struct Elimination {
  struct Size {
    std::size_t features = 0;
    std::vector<MetricScore> scores{};  // over the folds, each of which kept features of its own
    int rounds = 0;                     // the mean of the folds' best
  };

  std::vector<Size> sizes;  // largest first
  std::size_t best = 0;     // the smallest of those with the best score
  // For each feature, the index of the last size that the sequence on all rows kept it in.
  std::vector<std::size_t> last_size;

  [[nodiscard]] std::vector<std::uint32_t> chosen() const;
  // 1 if it is chosen, 2 if it was dropped just before, and so on.
  [[nodiscard]] std::size_t rank(std::size_t feature) const;
};

// The trainer should have room for this many trials, so that the folds and all rows can train together.
inline constexpr int kEliminationTrials = 2;

// Collective. In each fold, and on all rows, trains and drops the features of least gain, size by size. A
// fold drops by its own model, so the rows that score it take no part in its choice. Throws InputError if
// training fails.
Elimination eliminate_features(Trainer& trainer, const Params& params, const std::vector<std::size_t>& sizes,
                               const std::function<void(double share_done)>& after_model);

// A request for the model on all rows, with the rounds that the folds found best at this size.
TrialRequest refit_request(const Params& params, const Elimination::Size& size,
                           std::vector<std::uint32_t> features);

}  // namespace shardboost

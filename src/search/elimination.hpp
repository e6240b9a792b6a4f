#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/boosting/trial.hpp"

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

  std::vector<Size> sizes{};  // largest first
  std::size_t best = 0;       // the smallest of those with the best score
  // For each feature, the index of the last size that the sequence on all rows kept it in.
  std::vector<std::size_t> last_size{};

  [[nodiscard]] std::vector<std::uint32_t> chosen() const;
  // 1 if it is chosen, 2 if it was dropped just before, and so on.
  [[nodiscard]] std::size_t rank(std::size_t feature) const;
};

// The trainer should have room for this many trials, so that the folds and all rows can train together.
inline constexpr int kEliminationTrials = 2;

// What one model of an elimination showed.
struct EliminationStep {
  std::int64_t id = 0;           // of its request
  std::vector<double> scores{};  // by metric; none on all rows
  int best_round = 0;
  std::vector<std::uint32_t> dropped{};  // the features that the next model of its sequence lacks
};

// Says which models to train. Each fold, and all rows, has a sequence of them, which drops the features of
// least gain, size by size. A fold drops by its own model, so the rows that score it take no part in its
// choice.
class Eliminator {
 public:
  Eliminator(const Params& params, std::size_t folds, const std::vector<std::size_t>& sizes);

  // The next model that can be trained now, if there is any. It is then taken to be running.
  std::optional<TrialRequest> next();
  // Throws InputError if the training failed.
  [[nodiscard]] EliminationStep step_of(const TrialResult& trial) const;
  // Steps may also come from an earlier run, in its order. False if this one does not follow from those
  // before.
  bool record(const EliminationStep& step);

  [[nodiscard]] bool finished() const { return steps_ == sequences_.size() * found_.sizes.size(); }
  [[nodiscard]] double share_done() const;
  // Until it is finished, only the sizes that every fold has scored.
  [[nodiscard]] Elimination result() const;

 private:
  struct Sequence {
    std::vector<std::uint32_t> features;
    std::size_t done = 0;
    bool running = false;
  };

  [[nodiscard]] std::size_t folds() const { return sequences_.size() - 1; }
  [[nodiscard]] std::size_t sizes_scored() const;

  Params params_;
  std::vector<Sequence> sequences_;       // the folds, then all rows
  std::vector<std::size_t> best_rounds_;  // by size, summed over folds
  std::size_t steps_ = 0;
  Elimination found_;
};

// A request for the model on all rows, with the rounds that the folds found best at this size.
TrialRequest refit_request(const Params& params, const Elimination::Size& size,
                           std::vector<std::uint32_t> features);

}  // namespace shardboost

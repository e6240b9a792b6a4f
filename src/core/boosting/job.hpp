#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/boosting/trial.hpp"
#include "core/means/target_means.hpp"
#include "core/metric/scorer.hpp"
#include "core/objective/base_margins.hpp"
#include "core/tree/grower.hpp"

namespace shardboost {

// One model in training. `index` is its number among its trial's jobs.
struct Job {
  JobMemory lent;           // goes back whole, for the next job
  JobMemory memory = lent;  // the parts that it has no use for are null
  const Role* roles = nullptr;
  const HeldOut* held_out = nullptr;  // null if it is not scored
  Model model{};                      // without the trees that it grows
  // Those, if they are kept. A deque, so that the grower may still be writing earlier ones.
  std::deque<Tree> trees{};
  std::vector<Derivatives> given_derivatives{};  // by a custom objective, for this round: [output][row]
  std::vector<std::uint32_t> feature_places{};   // see FeatureSample; empty if all features are allowed
  std::uint32_t allowed_features = 0;

  void start_model(const TrialRequest& request, std::size_t index, const Schema& schema,
                   const std::vector<double>& base_margins);
  // Collective.
  void start_margins(Backend& backend, const TrialRequest& request, std::size_t index,
                     const Dataset& data) const;
  // `means` is null if the binned table has none.
  void upload_rules(Backend& backend, const Params& params, const Schema& schema,
                    const std::vector<double>& class_weights, const TargetMeans* means,
                    const ColumnStorage& storage);
  // It may split on all features unless some are `allowed`. With histograms in several `parts`, a rank
  // searches only the features of its own.
  void upload_places(Backend& backend, std::span<const std::uint32_t> allowed, const ColumnStorage& storage,
                     std::uint32_t parts, std::uint32_t rank);

  [[nodiscard]] std::vector<double> margins(Backend& backend, RowIndex rows) const;
  void ask_derivatives(Backend& backend, const CustomObjective& objective, std::size_t index,
                       const BinnedTable& table);
  [[nodiscard]] TreeOrder order_tree(TreeTask task, const BinnedTable& table) const;
};

}  // namespace shardboost

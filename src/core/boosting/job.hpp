#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "core/boosting/reweighting.hpp"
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
  std::vector<Derivatives> given_derivatives{};  // on the host, for this round: [output][row]
  std::vector<double> best_constants{};          // by output
  std::optional<SurvivalRows> survival{};        // its training rows, under cox
  std::vector<BinnedTree> binned_trees{};        // under DART, the first of `trees`
  std::vector<std::uint32_t> feature_places{};   // see FeatureSample; empty if all features are allowed
  std::uint32_t allowed_features = 0;
  std::vector<double> feature_weights{};  // by the schema's feature, and then target means; empty if equal
  std::vector<std::uint32_t> allowed_places{};  // `feature_places` in that order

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
  // Of one tree, by their weights. Returns what `sample.places` would point at on the host.
  std::vector<std::uint32_t> draw_features(Backend& backend, FeatureSample& sample,
                                           const ColumnStorage& storage, std::uint32_t parts,
                                           std::uint32_t rank);
  void upload_own_places(Backend& backend, std::vector<std::uint32_t> places, std::uint32_t features,
                         std::uint32_t parts, std::uint32_t rank);

  [[nodiscard]] std::vector<double> margins(Backend& backend, RowIndex rows) const;
  [[nodiscard]] const double* fitted() const {
    return memory.fitted != nullptr ? memory.fitted : memory.margins;
  }
  // The hooks around a round; see reweighting.hpp. Under DART its trees so far must have arrived.
  void begin_round(Backend& backend, const DeviceTable& table, const TreeRoom& room,
                   const Reweighting& change);
  void end_round(Backend& backend, RowIndex rows, const Reweighting& change) const;
  // Collective.
  void find_cox_derivatives(Backend& backend, const BinnedTable& table);
  void ask_derivatives(Backend& backend, const CustomObjective& objective, std::size_t index,
                       const BinnedTable& table);
  [[nodiscard]] TreeOrder order_tree(TreeTask task, const BinnedTable& table) const;
};

// Under use_missing = false, makes missing numbers go the way of zeros, from this tree on.
void send_missing_as_zero(Model& model, std::size_t first_tree);

}  // namespace shardboost

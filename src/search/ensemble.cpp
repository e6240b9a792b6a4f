#include "search/ensemble.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/model/forest.hpp"
#include "core/model/mean_tables.hpp"
#include "core/model/missing_values.hpp"
#include "core/params/convert.hpp"

namespace shardboost {
namespace {

void scale_and_renumber(Model& model, double weight, std::vector<MeanTable>& tables) {
  std::vector<std::int32_t> indexes;
  for (const MeanTable& table : model.means) indexes.push_back(index_among(tables, table));
  for (Tree& tree : model.trees) {
    scale_leaves(tree, weight);
    for (TreeNode& node : tree.nodes) node.gain *= weight;
    for (std::int32_t& table : tree.mean_tables) table = table < 0 ? table : indexes[table];
  }
}

// The parameters that decide how a model reads rows, and what its margins mean.
auto meaning_of(const Params& params) {
  return std::tuple(params.objective, params.quantiles, params.use_missing, params.zero_as_missing);
}

}  // namespace

std::vector<const TrialRecord*> ensemble_candidates(const Space& space, const History& history,
                                                    std::size_t count) {
  const TrialRecord* best = history.best();
  const Params winner = space.params_at(best->point);
  std::vector<const TrialRecord*> others = history.comparable(history.first_missing());
  std::erase_if(others, [&](const TrialRecord* trial) {
    return trial == best || trial->state != TrialState::complete ||
           meaning_of(space.params_at(trial->point)) != meaning_of(winner);
  });
  std::ranges::stable_sort(others, [](const TrialRecord* one, const TrialRecord* other) {
    return is_better(one->scores.front().metric, one->scores.front().mean, other->scores.front().mean);
  });
  std::vector<const TrialRecord*> candidates{best};
  std::set<std::pair<CategoryEncoding, bool>> kinds{{winner.category_encoding, winner.extra_trees}};
  for (const TrialRecord* trial : others) {
    const Params params = space.params_at(trial->point);
    if (kinds.emplace(params.category_encoding, params.extra_trees).second) candidates.push_back(trial);
  }
  for (const TrialRecord* trial : others) {
    if (std::ranges::count(candidates, trial) == 0) candidates.push_back(trial);
  }
  candidates.resize(std::min(candidates.size(), count));
  return candidates;
}

std::vector<double> choose_weights(std::span<const std::size_t> nodes, std::size_t most_nodes,
                                   const std::function<double(std::span<const double> weights)>& loss) {
  constexpr int kMostPicks = 12;  // finer weights only fit the folds' noise
  std::vector<double> picks(nodes.size());
  picks.front() = 1;
  std::size_t used_nodes = nodes.front();
  std::vector<double> best = picks;
  double least_loss = loss(best);
  for (int count = 2; count <= kMostPicks; ++count) {
    const auto weights_with = [&](std::size_t added) {
      std::vector<double> weights = picks;
      ++weights[added];
      for (double& weight : weights) weight /= count;
      return weights;
    };
    std::pair<double, std::size_t> next{loss(weights_with(0)), 0};
    for (std::size_t i = 1; i < nodes.size(); ++i) {
      if (picks[i] != 0 || used_nodes + nodes[i] <= most_nodes)
        next = std::min(next, {loss(weights_with(i)), i});
    }
    if (next.first < least_loss - 1e-12 * std::abs(least_loss)) {
      least_loss = next.first;
      best = weights_with(next.second);
    }
    if (picks[next.second]++ == 0) used_nodes += nodes[next.second];
  }
  return best;
}

Model merge_models(std::vector<Model> models, std::span<const double> weights) {
  const Model& first = models.front();
  Model merged{first.params, first.schema, std::vector<double>(first.outputs()), {}};
  std::set<std::uint32_t> had_missing;
  std::size_t most_trees = 0;
  for (std::size_t i = 0; i < models.size(); ++i) {
    scale_and_renumber(models[i], weights[i], merged.means);
    for (std::size_t output = 0; output < merged.outputs(); ++output)
      merged.base_margins[output] += weights[i] * models[i].base_margins[output];
    had_missing.insert(models[i].schema.had_missing.begin(), models[i].schema.had_missing.end());
    most_trees = std::max(most_trees, models[i].trees.size());
  }
  for (std::size_t start = 0; start < most_trees; start += merged.outputs()) {
    for (Model& model : models) {
      for (std::size_t tree = start; tree < std::min(start + merged.outputs(), model.trees.size()); ++tree)
        merged.trees.push_back(std::move(model.trees[tree]));
    }
  }
  merged.params.boosting = Boosting::gbdt;  // the leaves have their final values
  merged.params.num_parallel_tree = 1;
  merged.params = normalized(merged.params);
  merged.params.rounds = static_cast<int>(merged.rounds());
  record_missing_values(merged, std::vector(had_missing.begin(), had_missing.end()));
  return merged;
}

}  // namespace shardboost

#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "search/history.hpp"
#include "shardboost/model.hpp"

// A weighted mean of several trials' models, as one model.
namespace shardboost {

inline constexpr std::size_t kEnsembleCandidates = 8;

// Up to `count` complete trials whose margins can be added to the best one's, which is the first. The best
// trial of each other encoding of categories, with and without extra_trees, comes next, since their errors
// differ the most, and then the others by their scores.
std::vector<const TrialRecord*> ensemble_candidates(const Space& space, const History& history,
                                                    std::size_t count);

// Each candidate's weight, by Caruana et al., "Ensemble selection from libraries of models" (2004): from the
// first alone, add the one that lowers loss(weights) the most, again and again. Those that have any weight
// have at most `most_nodes` of `nodes` in all, unless the first alone has more.
std::vector<double> choose_weights(std::span<const std::size_t> nodes, std::size_t most_nodes,
                                   const std::function<double(std::span<const double> weights)>& loss);

// Its margins are the weighted sum of theirs, and it has the first one's parameters. Rounds take turns, so
// that its first rounds are a rougher mean of them all.
Model merge_models(std::vector<Model> models, std::span<const double> weights);

}  // namespace shardboost

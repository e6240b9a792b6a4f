#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "shardboost/model.hpp"

// Matches the parameters that name features or classes with a schema. Each throws InputError if they do not
// fit it.
namespace shardboost {

// 1, 0 or -1 by feature; empty if none is constrained.
std::vector<std::int8_t> monotone_directions(const Params& params, const Schema& schema);

// For each feature, interaction_words() words with a bit for each set that it is in.
std::vector<std::uint64_t> interaction_masks(const Params& params, const Schema& schema);
std::size_t interaction_words(const Params& params);

// By class, without the balancing, which depends on the rows. Empty if classes are not weighted at all.
std::vector<double> stated_class_weights(const Params& params, const Schema& schema);

// True if leaf values are held within bounds during growth.
bool bounds_leaves(const Params& params);

// By feature; empty if none are given.
std::vector<double> stated_feature_weights(const Params& params, const Schema& schema);

}  // namespace shardboost

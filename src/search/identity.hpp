#pragma once

#include <span>
#include <string>

#include "core/folds.hpp"
#include "search/manifest.hpp"
#include "search/strategy.hpp"

namespace shardboost {

// The fixed parameters, the space and how it is searched, however they were spelled. Not the count of trials.
Identity identity_of(const Strategy& strategy);

// Each is collective, and does not depend on how rows are divided among ranks, nor on the files' format.
Identity identity_of_features(const Dataset& data);
Identity identity_of_labels(const Dataset& data, std::span<const Fold> folds);

// Names what has changed, such as "the labels changed; rounds was 5 and is now 6". Empty if nothing has.
std::string differences(const Identity& before, const Identity& now);

}  // namespace shardboost

#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/folds.hpp"
#include "search/manifest.hpp"
#include "search/strategy.hpp"

namespace shardboost {

// The fixed parameters, the space and how it is searched, however they were spelled. Not the count of trials.
Identity identity_of(const Strategy& strategy);
Identity identity_of(const Params& params);
Identity identity_of_initial_model(const Model& model);
std::string describe(const Dimension& dimension);

// Each is collective, and does not depend on how rows are divided among ranks, nor on the files' format.
Identity identity_of_features(const Dataset& data);
Identity identity_of_labels(const Dataset& data, std::span<const Fold> folds);
Identity identity_of_validation(const Dataset& data);

// Names what has changed, such as "the labels changed; rounds was 5 and is now 6". Empty if nothing has.
std::string differences(const Identity& before, const Identity& now);
// Collective. Throws InputError on all ranks, naming one and what it has, unless all have rank 0's.
void check_ranks_agree(Communicator& ranks, const Identity& identity);

std::string pack(const Identity& identity);
Identity unpack_identity(std::string_view bytes);

}  // namespace shardboost

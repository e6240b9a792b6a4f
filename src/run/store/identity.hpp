#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "core/communicator.hpp"
#include "core/data/dataset.hpp"
#include "core/data/folds.hpp"
#include "search/strategy.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// Everything that results depend on, by names that a user knows. Sweeps and checkpoints store it, so neither
// a name nor the spelling of a value may ever change.
using Identity = std::map<std::string, std::string>;

// The same on every machine, as std::hash is not.
std::uint64_t hash_of_text(std::uint64_t key, std::string_view text);
// A value that is too large to show. That of something absent, such as a column that was not given, is 0.
std::string digest_text(std::uint64_t digest);
std::string describe(const Dimension& dimension);

// The fixed parameters, the space and how it is searched, however they were spelled. Not the count of trials.
Identity identity_of(const Strategy& strategy);
Identity identity_of(const Params& params);

// Its rules_version, which release 0.1 did not store.
int rules_of(const Identity& identity);

// Names what has changed, such as "the labels changed; rounds was 5 and is now 6". Empty if nothing has. An
// earlier version may have stored it, so a name that it lacks matches while that is at its default or absent.
std::string differences(Identity stored, const Identity& now);
// Collective. Throws InputError on all ranks, naming one and what it has, unless all have rank 0's.
void check_ranks_agree(Communicator& ranks, const Identity& identity);

std::string pack(const Identity& identity);
Identity unpack_identity(std::string_view bytes);

// Each is collective, and does not depend on how rows are divided among ranks, nor on the files' format.
Identity identity_of_features(const Dataset& data, int rules_version = kNewestRules);
Identity identity_of_labels(const Dataset& data, std::span<const Fold> folds);
Identity identity_of_validation(const Dataset& data, int rules_version = kNewestRules);

Identity identity_of_initial_model(const Model& model);

}  // namespace shardboost

#pragma once

#include <span>

#include "core/data/dataset.hpp"
#include "core/data/folds.hpp"
#include "search/identity.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// Each is collective, and does not depend on how rows are divided among ranks, nor on the files' format.
Identity identity_of_features(const Dataset& data);
Identity identity_of_labels(const Dataset& data, std::span<const Fold> folds);
Identity identity_of_validation(const Dataset& data);

Identity identity_of_initial_model(const Model& model);

}  // namespace shardboost

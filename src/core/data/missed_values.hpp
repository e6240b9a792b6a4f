#pragma once

#include <cstdint>
#include <vector>

#include "core/data/dataset.hpp"

namespace shardboost {

struct MissedValues {
  std::uint32_t feature;
  std::vector<double> values;  // ascending; empty if they are too many to keep
};

// Collective. One pass over the training rows, for each feature's values that are not `known`. Features
// without any are left out. The result does not depend on how the rows are stored or divided.
std::vector<MissedValues> find_missed_values(const Dataset& data, const KnownValues& known);

}  // namespace shardboost

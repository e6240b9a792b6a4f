#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/data/dataset.hpp"
#include "core/data/role.hpp"

namespace shardboost {

// The role of each of this rank's rows of Dataset::training().
using Fold = std::vector<Role>;

enum class FoldKind : std::uint8_t {
  kfold,
  stratified,
  group,   // rows with equal keys stay together
  time,    // each fold trains on the rows before those that it holds out
  column,  // fold K holds out the rows whose key leaves the remainder K
};

struct FoldSpec {
  int count = 5;
  FoldKind kind = FoldKind::kfold;
  bool shuffle = true;
  std::int64_t seed = 0;
  std::int64_t gap = 0;  // for time: the rows left unused just before the held-out ones
};

// Collective. The folds do not depend on how rows are divided among ranks. The kinds group and column
// need a key for each of this rank's rows of Dataset::given_training().
std::vector<Fold> make_folds(const Dataset& data, const FoldSpec& spec,
                             std::span<const std::int64_t> keys = {});

}  // namespace shardboost

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/dataset.hpp"
#include "core/role.hpp"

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

// predict_values() for this rank's rows of Dataset::given_training(), each by the model of the fold that
// held it out. A row of weight zero takes the first fold's model, and one that no fold held out gets NaN.
std::vector<double> predict_out_of_fold(const Dataset& data, std::span<const Fold> folds,
                                        std::span<const Model> models);

}  // namespace shardboost

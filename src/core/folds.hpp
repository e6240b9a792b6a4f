#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/dataset.hpp"
#include "core/role.hpp"

namespace shardboost {

// The role of each of this rank's rows of Dataset::training().
using Fold = std::vector<Role>;

enum class FoldKind : std::uint8_t { kfold, stratified };

struct FoldSpec {
  int count = 5;
  FoldKind kind = FoldKind::kfold;
  bool shuffle = true;
  std::int64_t seed = 0;
};

// Collective. The folds do not depend on how rows are divided among ranks.
std::vector<Fold> make_folds(const Dataset& data, const FoldSpec& spec);

// predict_values() for this rank's rows of Dataset::given_training(), each by the model of the fold that
// held it out. A row of weight zero takes the first fold's model, and one that no fold held out gets NaN.
std::vector<double> predict_out_of_fold(const Dataset& data, std::span<const Fold> folds,
                                        std::span<const Model> models);

}  // namespace shardboost

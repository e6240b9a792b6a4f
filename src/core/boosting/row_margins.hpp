#pragma once

#include <span>
#include <vector>

#include "core/data/folds.hpp"

// Models' margins for a dataset's own rows, with the bits that training gives them.
namespace shardboost {

// [output][row], for this rank's training rows and then its validation rows.
std::vector<double> replay_margins(const Dataset& data, const Model& model);

// predict_values() for this rank's rows of Dataset::given_training(), each by the model of the fold that
// held it out. A row of weight zero takes the first fold's model, and one that no fold held out gets NaN.
std::vector<double> predict_out_of_fold(const Dataset& data, std::span<const Fold> folds,
                                        std::span<const Model> models);

}  // namespace shardboost

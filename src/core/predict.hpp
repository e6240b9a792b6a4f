#pragma once

#include <vector>

#include "core/forest.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

class Backend;

// The same bits as predict_margins(model, features). It takes device memory for the length of the call.
std::vector<double> predict_margins(Backend& backend, const Model& model, const MatrixView& features);

// What predict_values() and predict_classes() make of margins.
std::vector<double> values_from(const Model& model, std::vector<double> margins);
std::vector<std::uint32_t> classes_from(const Model& model, const std::vector<double>& margins);

// Adds every tree's output to `margins`, which are [row][output].
void add_forest_on_host(const ForestView& forest, const MatrixView& features, double* margins, int threads);

}  // namespace shardboost

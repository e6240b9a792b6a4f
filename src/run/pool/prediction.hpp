#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/model/predict.hpp"
#include "core/params/switches.hpp"
#include "run/arrays.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

enum class Output : std::uint8_t { values, margins, classes, leaves, shap, shap_interactions };

std::size_t columns_of(const Model& model, Output output);

// Row-major. Classes and leaves are indexes. Work that is large enough goes to a GPU if the switches allow
// one. `on_host` is the model's own, if the caller keeps one, and saves laying the trees out again.
std::vector<double> predict(const Model& model, const Features& features, Output output,
                            const MatrixView& offsets, const Switches& switches,
                            const Predictor* on_host = nullptr);

// For a view of a GPU's memory, into [row][output] `results` there: values, or else margins. With
// `has_offsets` the results hold those to begin with.
void predict_on_gpu(const Model& model, const MatrixView& features, Output output, double* results,
                    bool has_offsets);

// The trees of rounds `first` to `end`, on the same base margins.
Model rounds_of(const Model& model, std::size_t first, std::size_t end);

}  // namespace shardboost

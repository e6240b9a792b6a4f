#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/communicator.hpp"
#include "core/data/dataset.hpp"
#include "shardboost/explain.hpp"
#include "shardboost/model.hpp"

// Each function is collective: ranks pass their own rows, and rank 0 writes them all as CSV, in order.
// The empty path stands for standard output. A failure to write is thrown on every rank.

namespace shardboost {

class Backend;

enum class PredictionKind : std::uint8_t { value, margin, class_label, leaf, shap, shap_interactions };

struct PredictionRequest {
  PredictionKind kind = PredictionKind::value;
  std::size_t rounds = kAllRounds;
  Backend* backend = nullptr;  // computes margins and SHAP values, if it is set
};

// Uses the rows' features and offsets. Throws InputError if classes are asked of a regression model.
// Returns warnings, the same on every rank.
std::vector<std::string> write_predictions(Communicator& ranks, const Model& model, const LabeledRows& rows,
                                           const PredictionRequest& request,
                                           const std::filesystem::path& path);

// Writes values that are laid out as predict_values(model, ...) gives them, such as out-of-fold ones.
void write_predicted_values(Communicator& ranks, const Model& model, std::span<const double> values,
                            const std::filesystem::path& path);

}  // namespace shardboost

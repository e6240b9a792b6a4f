#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include "core/communicator.hpp"
#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

// Each function is collective: ranks pass their own rows, and rank 0 writes them all as CSV, in order.
// The empty path stands for standard output. A failure to write is thrown on every rank.

namespace shardboost {

class Backend;

enum class PredictionKind : std::uint8_t { value, margin, class_label, leaf };

// Throws InputError if classes are asked of a regression model. Margins come from `backend`, if there is one.
void write_predictions(Communicator& ranks, const Model& model, const MatrixView& features,
                       PredictionKind kind, const std::filesystem::path& path, Backend* backend = nullptr);

// Writes values that are laid out as predict_values(model, ...) gives them, such as out-of-fold ones.
void write_predicted_values(Communicator& ranks, const Model& model, std::span<const double> values,
                            const std::filesystem::path& path);

}  // namespace shardboost

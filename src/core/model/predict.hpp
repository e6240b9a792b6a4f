#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/memory/placed_copies.hpp"
#include "core/model/forest.hpp"
#include "shardboost/model.hpp"

namespace shardboost {

// A model that is laid out once, for many runs of rows. The model and the backend must outlive it.
class Predictor {
 public:
  // With a backend it holds the trees in device memory, and gives the same bits as without.
  explicit Predictor(const Model& model, std::size_t rounds = kAllRounds, Backend* backend = nullptr);
  Predictor(const Predictor&) = delete;
  Predictor& operator=(const Predictor&) = delete;
  ~Predictor() = default;

  [[nodiscard]] std::vector<double> margins(const MatrixView& features, const MatrixView& offsets = {}) const;
  // Always on the host.
  [[nodiscard]] std::vector<std::uint32_t> leaves(const MatrixView& features) const;

 private:
  const Model* model_;
  Backend* backend_;
  Forest forest_;
  PlacedCopies copies_;
  ForestView placed_;
};

// Adds every tree's output to [row][output] `margins` in the backend's memory, and waits for that.
void add_trees(Backend& backend, const Model& model, const MatrixView& features, double* margins,
               std::size_t rounds = kAllRounds);

// [row][output] margins before any tree. Throws InputError unless the features and offsets fit the model.
std::vector<double> starting_margins(const Model& model, const MatrixView& features,
                                     const MatrixView& offsets);

// What predict_values() and predict_classes() make of margins.
std::vector<double> values_from(const Model& model, std::vector<double> margins);
std::vector<std::uint32_t> classes_from(const Model& model, const std::vector<double>& margins);

// `count` of the rows, from `first`. A view without rows stays as it is.
MatrixView slice_of_rows(MatrixView view, std::size_t first, std::size_t count);

}  // namespace shardboost

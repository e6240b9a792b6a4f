#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/memory/placed_copies.hpp"
#include "core/model/tree_shap.hpp"
#include "shardboost/explain.hpp"

namespace shardboost {

// A model laid out for tree_shap.hpp.
struct ShapForest {
  std::vector<ShapTree> trees;
  std::vector<ShapEdge> edges;
  std::vector<QuadraturePart> parts;
  std::vector<std::uint16_t> level_lists;
  std::vector<double> means;  // by output: the trees' sum, averaged over the training rows
  std::size_t frames = 1;

  ShapForest(const Model& model, std::size_t rounds);
};

// As Predictor, for predict_shap().
class Explainer {
 public:
  // Besides the trees, a call takes about `device_bytes` at most, or what one row needs.
  explicit Explainer(const Model& model, std::size_t rounds = kAllRounds, Backend* backend = nullptr,
                     std::size_t device_bytes = std::size_t{256} << 20);
  Explainer(const Explainer&) = delete;
  Explainer& operator=(const Explainer&) = delete;
  ~Explainer() = default;

  [[nodiscard]] std::vector<double> shap(const MatrixView& features, const MatrixView& offsets = {}) const;
  [[nodiscard]] std::vector<double> interactions(const MatrixView& features,
                                                 const MatrixView& offsets = {}) const;

 private:
  [[nodiscard]] std::vector<double> explain(const ShapView& view, const MatrixView& features,
                                            const MatrixView& offsets) const;
  void explain_on_backend(const ShapView& view, const MatrixView& features, double* values) const;

  const Model* model_;
  Backend* backend_;
  std::size_t device_bytes_;
  ShapForest forest_;
  PlacedCopies copies_;
  ShapView placed_;
};

// As Backend::add_shap().
void add_shap_on_host(const ShapView& view, const MatrixView& features, double* values, int threads);

}  // namespace shardboost

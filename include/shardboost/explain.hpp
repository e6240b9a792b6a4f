#pragma once

#include <cstdint>
#include <vector>

#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

// What predictions owe to each feature.
namespace shardboost {

// rows x outputs x (features + 1): exact SHAP values and then the bias, which together sum to the margin.
std::vector<double> predict_shap(const Model& model, const MatrixView& features,
                                 const PredictOptions& options = {});

// rows x outputs x (features + 1) x (features + 1): each pair's interaction, half on either side of the
// diagonal. A feature's line sums to its SHAP value, and the last corner is the bias.
std::vector<double> predict_shap_interactions(const Model& model, const MatrixView& features,
                                              const PredictOptions& options = {});

// Sums over a feature's splits.
struct FeatureImportance {
  double gain = 0;
  std::int64_t splits = 0;
  double cover = 0;
};

// By feature.
std::vector<FeatureImportance> feature_importance(const Model& model);

}  // namespace shardboost

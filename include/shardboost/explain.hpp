#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "shardboost/matrix.hpp"
#include "shardboost/model.hpp"

// Predictions with options, and what they owe to each feature.
namespace shardboost {

inline constexpr std::size_t kAllRounds = std::numeric_limits<std::size_t>::max();

struct PredictOptions {
  std::size_t rounds = kAllRounds;  // only the trees of the first so many count
  MatrixView offsets{};             // added to the margins: one column per output, or no rows
};

// As in model.hpp.
std::vector<double> predict_margins(const Model& model, const MatrixView& features,
                                    const PredictOptions& options);
std::vector<double> predict_values(const Model& model, const MatrixView& features,
                                   const PredictOptions& options);
std::vector<std::uint32_t> predict_classes(const Model& model, const MatrixView& features,
                                           const PredictOptions& options);
std::vector<std::uint32_t> predict_leaves(const Model& model, const MatrixView& features,
                                          const PredictOptions& options);

// rows x outputs x (features + 1): exact SHAP values and then the bias, which together sum to the margin.
std::vector<double> predict_shap(const Model& model, const MatrixView& features,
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

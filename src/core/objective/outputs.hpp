#pragma once

#include <string>
#include <vector>

#include "core/objective/objective.hpp"
#include "shardboost/model.hpp"

// A model has one output, or one for each class, target or quantile.
namespace shardboost {

inline bool has_output_per_class(Objective objective, const Schema& schema) {
  return is_softmax(objective) || (is_custom(objective) && schema.classes.size() > 2);
}

inline bool has_output_per_target(Objective objective, const Schema& schema) {
  return !schema.targets.empty() && !is_survival(objective);
}

inline bool has_output_per_quantile(const Params& params) {
  return params.objective == Objective::quantile && !params.quantiles.empty();
}

inline std::uint32_t outputs_of(const Params& params, const Schema& schema) {
  if (has_output_per_class(params.objective, schema)) return std::max<std::size_t>(schema.classes.size(), 1);
  if (has_output_per_quantile(params)) return params.quantiles.size();
  return has_output_per_target(params.objective, schema) ? schema.targets.size() : 1;
}

// The column of the labels that an output is fitted to.
inline std::uint32_t label_column_of(Objective objective, const Schema& schema, std::uint32_t output) {
  return has_output_per_target(objective, schema) ? output : 0;
}

// Of a model that has several.
std::vector<std::string> output_names(const Model& model);

}  // namespace shardboost

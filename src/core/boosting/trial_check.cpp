#include "core/boosting/trial_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "core/boosting/reweighting.hpp"
#include "core/boosting/snapshot.hpp"
#include "core/metric/scorer.hpp"
#include "core/objective/base_margins.hpp"
#include "core/params/choices.hpp"
#include "core/params/table.hpp"
#include "core/params/wording.hpp"
#include "core/tree/constraints.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

void check_labels(const Dataset& data, const LabelRange& range, std::string_view user) {
  const LabelSummary& labels = data.labels();
  if (labels.lowest >= range.low && labels.highest <= range.high && (labels.whole || !range.whole)) return;
  throw InputError(fmt::format("{} needs {}, and the labels are from {} to {}", user, range.text,
                               labels.lowest, labels.highest));
}

void check_queries(const Dataset& data, std::string_view user) {
  if (data.has_queries()) return;
  throw InputError(fmt::format("{} needs each row's query, in the training and any validation data; give {}",
                               user,
                               Advice("--group COLUMN, or query sizes in FILE.query",
                                      "each table its queries", "group to each Dataset")
                                   .text()));
}

void check_targets(const Params& params, const Dataset& data) {
  const std::size_t columns = data.schema().targets.size();
  if (columns == 0) return;
  const Objective objective = params.objective;
  if (objective == Objective::aft) {
    if (columns == 2 && data.labels().intervals) return;
    throw InputError(
        "aft takes one label, or two: a lower bound of 0 or more, and an upper bound that is above 0 and no "
        "less");
  }
  if (has_output_per_class(objective, data.schema()) || is_ranking(objective) || is_survival(objective) ||
      objective == Objective::quantile)
    throw InputError(fmt::format("{} takes one label, and there are {}", name_of(objective), columns));
  if (data.labels().highest > kLargestLabel)
    throw InputError("a label is infinite, which only aft takes, as a bound");
  if (params.balance_classes || std::ranges::any_of(params.metrics, needs_queries))
    throw InputError("balanced classes and ranking metrics are for one label; leave them out");
}

void check_objective(const Params& params, const Dataset& data) {
  const std::size_t classes = data.schema().classes.size();
  const Objective objective = scored_as(params.objective, data.schema());
  if (is_classification(objective) && classes < 2) {
    throw InputError(fmt::format("classification needs at least two classes, and the label has {}", classes));
  }
  if (is_binary(objective) && classes > 2 && !data.schema().targets.empty())
    throw InputError(fmt::format("several labels must share two classes, and these have {} in all", classes));
  if (is_binary(objective) && classes > 2) {
    throw InputError(
        fmt::format("the label has {} classes; use {}", classes, option_set_to("objective", "multiclass")));
  }
  if (!is_classification(objective) && classes > 0) {
    throw InputError("the label was read as classes, which a regression objective cannot fit");
  }
  check_targets(params, data);
  if (is_ranking(objective)) check_queries(data, name_of(objective));
  check_labels(data, spec_of(objective).labels, name_of(objective));
  const std::uint32_t outputs = outputs_of(params, data.schema());
  if (data.offset_columns() != 0 && data.offset_columns() != outputs) {
    throw InputError(fmt::format("the model has {} margins for each row and the offset has {}", outputs,
                                 data.offset_columns()));
  }
}

bool draws_at_random(const Params& params) {
  const double row_share =
      std::min({params.subsample, params.pos_bagging_fraction, params.neg_bagging_fraction});
  return (row_share < 1 && params.subsample_freq != 0) || params.data_sample_strategy == RowSampling::goss ||
         params.extra_trees ||
         std::min({params.colsample_bytree, params.colsample_bylevel, params.colsample_bynode}) < 1;
}

bool begins_with(const FeatureType& type, const FeatureType& start) {
  return type.kind == start.kind &&
         std::ranges::mismatch(start.levels, type.levels).in1 == start.levels.end();
}

void check_initial_model(const Model& model, const Params& params, const Schema& schema) {
  const auto refuse = [](std::string_view difference) {
    throw InputError(fmt::format("training cannot go on from this model: {}", difference));
  };
  if (model.params.objective != params.objective)
    refuse(fmt::format("its objective is {}; give the same one", name_of(model.params.objective)));
  if (model.outputs() != outputs_of(params, schema))
    refuse(
        fmt::format("it has {} outputs, and this training {}", model.outputs(), outputs_of(params, schema)));
  if (!model.trees.empty()) {
    if (model.params.num_parallel_tree != params.num_parallel_tree)
      refuse(fmt::format("its num_parallel_tree is {}; give the same", model.params.num_parallel_tree));
    if (model.params.zero_as_missing != params.zero_as_missing)
      refuse(fmt::format("its zero_as_missing is {}; give the same", model.params.zero_as_missing));
    if (params.boosting == Boosting::rf && model.params.boosting != Boosting::rf)
      refuse("it is no random forest");
  }
  if (model.schema.named_features ? model.schema.features != schema.features
                                  : model.schema.features.size() != schema.features.size())
    refuse("its features are not the data's, in the data's order");
  if (model.schema.classes != schema.classes) refuse("its classes are not the data's");
  const FeatureType number;
  for (std::size_t i = 0; i < schema.features.size(); ++i) {
    if (begins_with(schema.types.empty() ? number : schema.types[i],
                    model.schema.types.empty() ? number : model.schema.types[i]))
      continue;
    refuse(fmt::format("its feature \"{}\" has another type or other levels", schema.features[i]));
  }
}

void check_snapshot(const TrialRequest& request, const Dataset& data, std::size_t jobs) {
  const TrialSnapshot& snapshot = *request.resume;
  const std::size_t outputs = outputs_of(request.params, data.schema());
  const std::size_t rounds =
      snapshot.progress.rounds_run + (request.initial_model ? request.initial_model->rounds() : 0);
  const auto has_its_trees = [&](const Model& model) {
    return model.outputs() == outputs && model.rounds() == rounds &&
           model.schema.features == data.schema().features && model.schema.classes == data.schema().classes &&
           std::ranges::equal(model.schema.types, data.schema().types, {}, &FeatureType::levels,
                              &FeatureType::levels);
  };
  const auto has_its_rows = [&](const std::vector<double>& margins) {
    return margins.size() == outputs * (data.training().size() + data.validation().size());
  };
  const std::vector<Model>& models = snapshot.progress.models;
  const bool has_margins =
      !request.keep_models || reweighs_rounds(request.params) || !snapshot.margins.empty();
  if ((request.keeps_trees() && (models.size() != jobs || !std::ranges::all_of(models, has_its_trees))) ||
      (has_margins &&
       (snapshot.margins.size() != jobs || !std::ranges::all_of(snapshot.margins, has_its_rows)))) {
    throw InputError("the checkpoint is of another trial or other data");
  }
}

}  // namespace

void check_metrics(const Params& params, const Dataset& data) {
  check_objective(params, data);
  for (const Metric metric : metrics_of(params)) {
    if (!applies_to(metric, scored_as(params.objective, data.schema())))
      throw InputError("a metric does not apply to this objective");
    const MetricSpec& spec = spec_of(metric);
    if (needs_queries(metric)) check_queries(data, spec.choice.name);
    if (data.schema().classes.empty() || spec.reads != Reading::classes)
      check_labels(data, spec.labels, spec.choice.name);
  }
}

void check_trial(const TrialRequest& request, const Dataset& data, std::size_t folds) {
  const Params& params = request.params;
  check_metrics(params, data);
  monotone_directions(params, data.schema());
  interaction_masks(params, data.schema());
  stated_class_weights(params, data.schema());
  stated_feature_weights(params, data.schema());
  if (params.boosting == Boosting::rf && !draws_at_random(params)) {
    throw InputError(fmt::format("the trees of a random forest would all be alike; set {} or {} below 1",
                                 option_name("subsample"), option_name("colsample_bytree")));
  }
  if (is_custom(params.objective) != static_cast<bool>(request.custom_objective)) {
    throw InputError("the objective custom and a function that gives its derivatives go together");
  }
  if (request.rows == TrialRows::folds && request.only_fold.value_or(0) >= folds) {
    throw InputError("the trial asks for a fold that there is not");
  }
  const std::vector<std::uint32_t>& features = request.features;
  if (std::ranges::adjacent_find(features, std::greater_equal()) != features.end() ||
      (!features.empty() && features.back() >= data.schema().features.size())) {
    throw InputError("a trial's features must be ascending numbers of the table's features");
  }
  if (params.early_stopping > 0 && request.rows == TrialRows::all && data.total_validation_rows() == 0) {
    throw InputError("early stopping needs rows to score; give " + option_name("valid"));
  }
  if (request.initial_model) check_initial_model(*request.initial_model, params, data.schema());
  if (request.resume) check_snapshot(request, data, request.jobs(folds));
}

std::optional<std::string> small_weights_warning(const Params& params, const Dataset& data) {
  constexpr double kSmallWeight = 0.1;
  constexpr double kSmallLeafShare = 1.0 / 500;  // of the total weight, as the hessian of a small leaf
  const double total = data.training_weights().total;
  const double mean = total / static_cast<double>(data.total_training_rows());
  if (mean >= kSmallWeight) return std::nullopt;
  std::string penalties;
  for (const std::string_view name : {"reg_lambda", "reg_alpha", "min_child_weight", "min_split_gain"}) {
    if (real_param(params, name) <= kSmallLeafShare * total) continue;
    penalties +=
        fmt::format("{}{} {}", penalties.empty() ? "" : " and ", option_name(name), real_param(params, name));
  }
  if (penalties.empty()) return std::nullopt;
  return fmt::format(
      "the weights sum to only {:.3g}, so {} will hold the trees back; multiply them by {:.3g} for a mean of "
      "1, or divide those settings by as much",
      total, penalties, 1 / mean);
}

}  // namespace shardboost

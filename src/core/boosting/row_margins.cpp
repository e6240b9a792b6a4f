#include "core/boosting/row_margins.hpp"

#include <algorithm>
#include <limits>

#include "core/model/forest_walk.hpp"
#include "core/model/predict.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

// [row][output], for the rows of a run; row_of() gives each one's number among `rows`.
template <class RowOf>
std::vector<double> margins_of_run(const Model& model, const Forest& forest, const LabeledRows& rows,
                                   const MatrixView& run, RowOf row_of) {
  std::vector<double> margins;
  margins.reserve(run.rows * model.outputs());
  for (std::size_t i = 0; i < run.rows; ++i) {
    for (std::size_t output = 0; output < model.outputs(); ++output) {
      const double base = model.base_margins[output];
      margins.push_back(rows.offsets.rows != 0 ? base + rows.offsets.at(row_of(i), output) : base);
    }
  }
  if (!model.trees.empty()) add_forest_on_host(forest.view(), run, margins.data(), default_threads());
  return margins;
}

}  // namespace

std::vector<double> replay_margins(const Dataset& data, const Model& model) {
  const std::size_t all_rows = data.training().size() + data.validation().size();
  const std::size_t outputs = model.outputs();
  std::vector<double> margins(outputs * all_rows);
  const Forest forest(model);
  std::size_t earlier = 0;
  for (const LabeledRows* part : {&data.training(), &data.validation()}) {
    const auto visit = [&](std::size_t first, const MatrixView& run) {
      const auto by_row = margins_of_run(model, forest, *part, run, [&](std::size_t i) { return first + i; });
      for (std::size_t i = 0; i < by_row.size(); ++i)
        margins[i % outputs * all_rows + earlier + first + i / outputs] = by_row[i];
    };
    if (model.trees.empty()) {
      visit(0, part->features);  // which then gives only the shape
    } else {
      scan_on_host(part->features, part->source, visit);
    }
    earlier += part->size();
  }
  return margins;
}

std::vector<double> predict_out_of_fold(const Dataset& data, std::span<const Fold> folds,
                                        std::span<const Model> models) {
  const LabeledRows& given = data.given_training();
  const std::size_t outputs = models.front().outputs();
  const std::vector<Forest> forests(models.begin(), models.end());
  std::vector<double> predictions(given.size() * outputs, std::numeric_limits<double>::quiet_NaN());
  std::vector<std::size_t> kept(folds.size());  // by fold, the rows of positive weight so far
  scan_on_host(given.features, given.source, [&](std::size_t first, const MatrixView& run) {
    for (std::size_t fold = 0; fold < folds.size(); ++fold) {
      std::vector<std::size_t> rows;
      std::vector<std::uint32_t> picked;
      for (std::uint32_t i = 0; i < run.rows; ++i) {
        if (given.weight(first + i) > 0 ? folds[fold][kept[fold]++] != Role::held_out : fold != 0) continue;
        rows.push_back(first + i);
        picked.push_back(run.picked_rows != nullptr ? run.picked_rows[i] : i);
      }
      MatrixView held_out = run;
      held_out.picked_rows = picked.data();
      held_out.rows = picked.size();
      const std::vector<double> values =
          values_from(models[fold], margins_of_run(models[fold], forests[fold], given, held_out,
                                                   [&](std::size_t i) { return rows[i]; }));
      for (std::size_t i = 0; i < rows.size(); ++i)
        std::copy_n(&values[i * outputs], outputs, &predictions[rows[i] * outputs]);
    }
  });
  return predictions;
}

}  // namespace shardboost

#include "run/blend.hpp"

#include <deque>
#include <utility>

#include "core/metric/metric_traits.hpp"
#include "core/metric/scorer.hpp"
#include "core/model/predict.hpp"
#include "core/util/parallel.hpp"
#include "cpu/backend.hpp"
#include "search/ensemble.hpp"

namespace shardboost {
namespace {

// This rank's held-out rows of one fold, or else its validation rows, and each candidate's margins for them.
class ScoredRows {
 public:
  ScoredRows(const Dataset& data, const Fold* fold)
      : all_(fold != nullptr ? data.training() : data.validation()) {
    for (std::uint32_t row = 0; row < all_.size(); ++row) {
      if (fold == nullptr || (*fold)[row] == Role::held_out) rows_.push_back(row);
    }
    Schema schema = data.schema();
    schema.features.resize(1);
    schema.types.clear();
    data_.emplace(data.ranks(), std::move(schema),
                  LabeledRows{.features = {.rows = rows_.size(), .columns = 1},
                              .labels = own(all_.labels),
                              .weights = own(all_.weights),
                              .queries = own(all_.queries)});
  }

  void add_candidate(const Model& model) {
    const Predictor predictor(model);
    std::vector<double>& margins = margins_.emplace_back(rows_.size() * model.outputs());
    std::size_t done = 0;
    scan_on_host(all_.features, all_.source, [&](std::size_t first, MatrixView run) {
      std::vector<std::uint32_t> picked;
      for (std::size_t i = done; i < rows_.size() && rows_[i] < first + run.rows; ++i)
        picked.push_back(run.picked_rows != nullptr ? run.picked_rows[rows_[i] - first] : rows_[i] - first);
      run.picked_rows = picked.data();
      run.rows = picked.size();
      const std::vector<double> by_row = predictor.margins(run);
      for (std::size_t i = 0; i < by_row.size(); ++i) {
        const std::size_t place = done + i / model.outputs();
        const std::size_t output = i % model.outputs();
        margins[output * rows_.size() + place] =
            by_row[i] + (all_.offsets.rows != 0 ? all_.offsets.at(rows_[place], output) : 0);
      }
      done += picked.size();
    });
  }

  // Collective.
  [[nodiscard]] double score(Backend& backend, const Params& params, std::span<const double> weights) const {
    std::vector<double> mean(margins_.front().size());
    for (std::size_t candidate = 0; candidate < weights.size(); ++candidate) {
      for (std::size_t i = 0; weights[candidate] != 0 && i < mean.size(); ++i)
        mean[i] += weights[candidate] * margins_[candidate][i];
    }
    return score_margins(backend, *data_, params, mean).front();
  }

 private:
  MatrixView own(const MatrixView& column) {
    if (column.rows == 0) return column;
    std::vector<double>& values = columns_.emplace_back();
    for (const std::uint32_t row : rows_) {
      for (std::size_t i = 0; i < column.columns; ++i) values.push_back(column.at(row, i));
    }
    return MatrixView::row_major(values.data(), rows_.size(), column.columns);
  }

  const LabeledRows& all_;
  std::vector<std::uint32_t> rows_;
  std::deque<std::vector<double>> columns_;
  std::optional<Dataset> data_;
  std::vector<std::vector<double>> margins_;  // by candidate: [output][row]
};

std::size_t count_nodes(std::span<const Model> models) {
  std::size_t count = 0;
  for (const Model& model : models) {
    for (const Tree& tree : model.trees) count += tree.size();
  }
  return count;
}

bool has_time_folds(const RunSpec& spec) {
  return !spec.folds.empty() && spec.folds.front().kind == FoldKind::time;
}

}  // namespace

Blend blend(const Runner& runner, std::vector<Candidate> candidates, std::size_t most_nodes) {
  std::deque<ScoredRows> folds;
  for (const Fold& fold : runner.folds()) folds.emplace_back(runner.data(), &fold);
  if (folds.empty()) folds.emplace_back(runner.data(), nullptr);
  std::vector<std::size_t> nodes;
  fail_together(runner.group(), [&] {
    for (const Candidate& candidate : candidates) {
      for (std::size_t fold = 0; fold < folds.size(); ++fold)
        folds[fold].add_candidate(candidate.scored[fold]);
      nodes.push_back(count_nodes({&candidate.whole, 1}));
    }
  });

  Params params = candidates.front().scored.front().params;
  params.metrics = {metrics_of(params).front()};
  const auto backend = make_cpu_backend(runner.group(), default_threads());
  const auto score_of = [&](std::span<const double> weights) {
    std::vector<double> scores;
    scores.reserve(folds.size());
    for (const ScoredRows& fold : folds) scores.push_back(fold.score(*backend, params, weights));
    return summarize(params.metrics.front(), scores).mean;
  };
  const double sign = higher_is_better(params.metrics.front()) ? -1 : 1;
  const std::vector<double> weights = choose_weights(
      nodes, most_nodes, [&](std::span<const double> tried) { return sign * score_of(tried); });

  std::size_t fold_nodes = 0;
  for (std::size_t i = 0; i < candidates.size(); ++i)
    fold_nodes += weights[i] != 0 ? count_nodes(candidates[i].scored) : 0;
  // Time folds train on the past alone, so their models have not seen the latest rows.
  const bool ships_folds = fold_nodes <= most_nodes && !has_time_folds(runner.spec());
  std::vector<Model> models;
  std::vector<double> shares;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (weights[i] == 0) continue;
    const std::span own = ships_folds ? std::span(candidates[i].scored) : std::span(&candidates[i].whole, 1);
    shares.resize(shares.size() + own.size(), weights[i] / static_cast<double>(own.size()));
    std::ranges::move(own, std::back_inserter(models));
  }
  return {merge_models(std::move(models), shares), weights, score_of(weights)};
}

}  // namespace shardboost

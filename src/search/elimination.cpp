#include "search/elimination.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/metric/metric_traits.hpp"
#include "io/model/importance.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

// One fold's models, or those of all rows. Each waits for the one before.
struct Sequence {
  std::vector<std::uint32_t> features;
  std::size_t done = 0;
  bool running = false;
};

// Among equals the earlier column goes first, as in scikit-learn.
void keep_most_gainful(std::vector<std::uint32_t>& features, const Model& model, std::size_t count) {
  const std::vector<double> gains = gain_by_feature(model);
  std::ranges::stable_sort(features, {}, [&](std::uint32_t feature) { return gains[feature]; });
  features.erase(features.begin(), features.end() - static_cast<std::ptrdiff_t>(count));
  std::ranges::sort(features);
}

class Eliminator {
 public:
  Eliminator(Trainer& trainer, const Params& params, const std::vector<std::size_t>& sizes)
      : trainer_(&trainer), params_(&params), folds_(trainer.folds().size()), best_rounds_(sizes.size()) {
    std::vector<std::uint32_t> all(sizes.front());
    std::iota(all.begin(), all.end(), 0);
    sequences_.assign(folds_ + 1, {all});
    result_.last_size.resize(all.size());
    for (const std::size_t features : sizes) {
      Elimination::Size& size = result_.sizes.emplace_back(Elimination::Size{features, {}, params.rounds});
      for (const Metric metric : metrics_of(params))
        size.scores.push_back({metric, std::vector<double>(folds_)});
    }
  }

  Elimination run(const std::function<void(double)>& after_model) {
    const std::size_t models = sequences_.size() * result_.sizes.size();
    for (std::size_t done = 0; done < models;) {
      start_what_fits();
      for (const TrialResult& trial : trainer_->advance()) {
        record(trial);
        after_model(static_cast<double>(++done) / static_cast<double>(models));
      }
    }
    choose_size();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool folds_have_scored(std::size_t size) const {
    return std::all_of(sequences_.begin(), sequences_.end() - 1,
                       [&](const Sequence& fold) { return fold.done > size; });
  }

  // All rows have none held out to stop early by, so they wait to learn their rounds from the folds.
  [[nodiscard]] bool can_start(std::size_t index) const {
    const Sequence& sequence = sequences_[index];
    if (sequence.running || sequence.done == result_.sizes.size()) return false;
    return index < folds_ || params_->early_stopping == 0 || folds_have_scored(sequence.done);
  }

  [[nodiscard]] TrialRequest next_request(std::size_t index) const {
    const Sequence& sequence = sequences_[index];
    TrialRequest request =
        index == folds_
            ? refit_request(*params_, result_.sizes[sequence.done], sequence.features)
            : TrialRequest{
                  .params = *params_, .keep_models = true, .only_fold = index, .features = sequence.features};
    request.id = static_cast<std::int64_t>(index);
    return request;
  }

  // Those furthest behind go first, which keeps the device full to the end.
  void start_what_fits() {
    std::vector<std::size_t> ready;
    for (std::size_t index = 0; index < sequences_.size(); ++index) {
      if (can_start(index)) ready.push_back(index);
    }
    std::ranges::stable_sort(ready, {}, [&](std::size_t index) { return sequences_[index].done; });
    for (const std::size_t index : ready) {
      TrialRequest request = next_request(index);
      if (!trainer_->has_room(request)) return;
      trainer_->start(std::move(request));
      sequences_[index].running = true;
    }
  }

  void record(const TrialResult& trial) {
    const auto index = static_cast<std::size_t>(trial.id);
    Sequence& sequence = sequences_[index];
    if (!trial.failure.empty())
      throw InputError(fmt::format("with {} features, {}", sequence.features.size(), trial.failure));
    const std::size_t size = sequence.done++;
    sequence.running = false;
    if (index < folds_) {
      record_fold(trial, index, size);
    } else {
      for (const std::uint32_t feature : sequence.features) result_.last_size[feature] = size;
    }
    if (sequence.done < result_.sizes.size())
      keep_most_gainful(sequence.features, trial.models.front(), result_.sizes[sequence.done].features);
  }

  void record_fold(const TrialResult& trial, std::size_t fold, std::size_t index) {
    Elimination::Size& size = result_.sizes[index];
    for (std::size_t i = 0; i < size.scores.size(); ++i) size.scores[i].folds[fold] = trial.scores.at(i).mean;
    best_rounds_[index] += trial.best_round;
    if (!folds_have_scored(index)) return;
    for (MetricScore& score : size.scores) score = summarize(score.metric, score.folds);
    size.rounds = static_cast<int>((best_rounds_[index] + folds_ / 2) / folds_);
  }

  void choose_size() {
    for (std::size_t index = 1; index < result_.sizes.size(); ++index) {
      const MetricScore& score = result_.sizes[index].scores.front();
      const double best = result_.sizes[result_.best].scores.front().mean;
      if (!is_better(score.metric, best, score.mean)) result_.best = index;
    }
    if (std::isnan(result_.sizes[result_.best].scores.front().mean)) {
      throw InputError("the first metric is undefined on every fold; choose another, or other folds");
    }
  }

  Trainer* trainer_;
  const Params* params_;
  std::size_t folds_;
  std::vector<Sequence> sequences_;       // the folds, then all rows
  std::vector<std::size_t> best_rounds_;  // per size, summed over folds
  Elimination result_;
};

}  // namespace

std::vector<std::size_t> elimination_sizes(std::size_t features, std::size_t step, std::size_t fewest) {
  std::vector<std::size_t> sizes = {features};
  while (sizes.back() > fewest) sizes.push_back(sizes.back() - std::min(step, sizes.back() - fewest));
  return sizes;
}

std::vector<std::uint32_t> Elimination::chosen() const {
  std::vector<std::uint32_t> features;
  for (std::uint32_t feature = 0; feature < last_size.size(); ++feature) {
    if (rank(feature) == 1) features.push_back(feature);
  }
  return features;
}

std::size_t Elimination::rank(std::size_t feature) const {
  return 1 + best - std::min(best, last_size[feature]);
}

Elimination eliminate_features(Trainer& trainer, const Params& params, const std::vector<std::size_t>& sizes,
                               const std::function<void(double)>& after_model) {
  return Eliminator(trainer, params, sizes).run(after_model);
}

TrialRequest refit_request(const Params& params, const Elimination::Size& size,
                           std::vector<std::uint32_t> features) {
  TrialRequest request{
      .params = params, .rows = TrialRows::all, .keep_models = true, .features = std::move(features)};
  request.params.rounds = size.rounds;
  request.params.early_stopping = 0;
  return request;
}

}  // namespace shardboost

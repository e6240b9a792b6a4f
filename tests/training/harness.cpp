#include "training/harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <list>
#include <map>
#include <string>

#include "core/util/parallel.hpp"
#include "cpu/backend.hpp"
#include "cuda/devices.hpp"
#include "dist/thread_communicator.hpp"
#include "support/skip.hpp"

namespace shardboost::test {
namespace {

std::shared_ptr<Backend> open_backend(Communicator& ranks, const Placement& placement) {
  if (placement.device == Device::cpu) return make_cpu_backend(ranks, placement.threads);
  if (placement.shared_memory_cap != 0)
    return make_cuda_backend(ranks, 0, nullptr, {placement.shared_memory_cap, placement.growth});
  // So that a new GPU can stand in for an old one.
  const char* kibibytes = std::getenv("SHARDBOOST_TEST_SHARED_KIB");
  const std::size_t cap = kibibytes != nullptr ? std::stoul(kibibytes) << 10 : 0;
  if (ranks.size() > 1) return make_cuda_backend(ranks, 0, nullptr, {cap});
  // Opening a GPU takes longer than most tests.
  static LoneCommunicator lone;
  static std::map<std::pair<Growth, bool>, std::shared_ptr<Backend>> opened;
  std::shared_ptr<Backend>& backend = opened[{placement.growth, placement.prefers_tiles}];
  if (!backend)
    backend = make_cuda_backend(lone, 0, nullptr, {cap, placement.growth, placement.prefers_tiles});
  return backend;
}

bool same_bits(const std::vector<double>& a, const std::vector<double>& b) {
  return std::ranges::equal(a, b, {}, bits_as<std::uint64_t, double>, bits_as<std::uint64_t, double>);
}

testing::AssertionResult same_models(const Model& a, const Model& b) {
  for (std::size_t tree = 0; tree < std::min(a.trees.size(), b.trees.size()); ++tree) {
    const auto [left, right] = std::ranges::mismatch(a.trees[tree], b.trees[tree]);
    if (left == a.trees[tree].end() || right == b.trees[tree].end()) continue;
    auto failure = testing::AssertionFailure()
                   << "tree " << tree << ", node " << left - a.trees[tree].begin();
    for (const TreeNode& node : {*left, *right}) {
      failure << "\n  feature " << std::uint32_t{node.feature} << ", value " << node.value << ", gain "
              << node.gain << ", rows " << node.rows << ", cover " << node.cover << ", left " << node.left;
    }
    return failure;
  }
  return a == b ? testing::AssertionSuccess() : testing::AssertionFailure() << "the models differ";
}

}  // namespace

void with_trainer(const Problem& problem, const std::vector<Params>& trials, const Placement& placement,
                  const std::function<void(Trainer&, Backend&, int)>& work) {
  Demand demand;
  demand.trials = placement.trials_at_once != 0 ? placement.trials_at_once : std::ssize(trials);
  demand.exchange = placement.exchange;
  demand.sparse_share = placement.sparse_share;
  for (const Params& params : trials) demand.include(params);
  run_on_threads(placement.ranks, [&](Communicator& ranks) {
    set_default_threads(placement.threads);
    std::list<SparseMatrix> entries;
    const auto shard = [&](const TestTable* table) {
      if (table == nullptr) return LabeledRows{};
      LabeledRows rows = table->shard(ranks.rank(), ranks.size());
      if (placement.absent)
        rows.features = entries.emplace_back(entries_of(rows.features, *placement.absent)).view();
      return rows;
    };
    const Dataset data(ranks, problem.table->schema(), shard(problem.table), shard(problem.validation));
    const std::shared_ptr<Backend> backend = open_backend(ranks, placement);
    Trainer trainer(*backend, data, problem.folds ? make_folds(data, *problem.folds) : std::vector<Fold>{},
                    demand, placement.budget);
    work(trainer, *backend, ranks.rank());
  });
}

std::vector<TrialResult> run_trials(const Problem& problem, const std::vector<Params>& trials,
                                    const Placement& placement) {
  std::vector<TrialRequest> requests;
  requests.reserve(trials.size());
  for (const Params& params : trials) {
    requests.push_back(
        {std::ssize(requests), params, problem.folds ? TrialRows::folds : TrialRows::all, true});
  }
  std::vector<std::vector<TrialResult>> by_rank(placement.ranks);
  with_trainer(problem, trials, placement,
               [&](Trainer& trainer, Backend&, int rank) { by_rank[rank] = trainer.run(requests); });
  for (const std::vector<TrialResult>& results : by_rank) {
    for (std::size_t i = 0; i < trials.size(); ++i) EXPECT_TRUE(same_results(results[i], by_rank[0][i]));
  }
  return by_rank[0];
}

TrialResult run_trial(const Problem& problem, const Params& params, const Placement& placement) {
  return run_trials(problem, {params}, placement).front();
}

Model train(const TestTable& table, const Params& params, const Placement& placement) {
  return run_trial({&table}, params, placement).models.at(0);
}

testing::AssertionResult same_results(const TrialResult& a, const TrialResult& b) {
  for (std::size_t i = 0; i < std::min(a.models.size(), b.models.size()); ++i) {
    if (auto same = same_models(a.models[i], b.models[i]); !same) return same << "\nin model " << i;
  }
  if (a.failure != b.failure || a.rounds_run != b.rounds_run || a.best_round != b.best_round ||
      a.models.size() != b.models.size()) {
    return testing::AssertionFailure() << "the trials ended differently";
  }
  if (!same_bits(a.curve, b.curve) ||
      !std::ranges::equal(a.scores, b.scores, same_bits, &MetricScore::folds, &MetricScore::folds)) {
    return testing::AssertionFailure() << "the scores differ";
  }
  return testing::AssertionSuccess();
}

void expect_same_everywhere(const Problem& problem, const std::vector<Params>& trials,
                            const std::vector<Placement>& placements) {
  const std::vector<TrialResult> expected = run_trials(problem, trials, {});
  std::vector<Placement> all = placements;
  for (Placement placement : placements) {
    if (placement.device != Device::gpu || placement.ranks > 1 || placement.growth != Growth::fastest)
      continue;
    // Small tables are grown in the resident kernel, which would leave a lone GPU's steps untested.
    placement.growth = Growth::stepwise;
    if (placement.budget == 0) all.push_back(placement);
  }
  for (const Placement& placement : all) {
    const std::vector<TrialResult> results = run_trials(problem, trials, placement);
    for (std::size_t i = 0; i < trials.size(); ++i) {
      EXPECT_TRUE(same_results(results[i], expected[i]))
          << "trial " << i << " on " << placement.ranks << " ranks";
    }
  }
}

std::size_t leaves_in(const Tree& tree) { return (tree.size() + 1) / 2; }

std::vector<int> depths_in(const Tree& tree) {
  std::vector<int> depths(tree.size());
  for (std::size_t node = 0; node < tree.size(); ++node) {
    if (!tree[node].is_leaf()) depths[tree[node].left] = depths[tree[node].left + 1] = depths[node] + 1;
  }
  return depths;
}

int depth_of(const Tree& tree) { return depths_in(tree).back(); }

double rmse(const Model& model, const TestTable& table) {
  const std::vector<double> predictions = predict_values(model, table.features());
  double squares = 0;
  for (std::size_t row = 0; row < table.rows(); ++row)
    squares += std::pow(predictions[row] - table.labels[row], 2);
  return std::sqrt(squares / static_cast<double>(table.rows()));
}

void OnEachDevice::SetUp() {
  if (GetParam() != Device::gpu) return;
  static const GpuSurvey survey = survey_gpus();
  if (survey.usable.empty())
    SKIP_FOR_WANT_OF("gpu", "no GPU: " + (survey.notes.empty() ? "none is visible" : survey.notes[0]));
}

}  // namespace shardboost::test

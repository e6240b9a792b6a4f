#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/boosting/trainer.hpp"
#include "cuda/devices.hpp"
#include "support/tables.hpp"

namespace shardboost::test {

enum class Device : std::uint8_t { cpu, gpu };

// Where and how to train: none of it may change a result.
struct Placement {
  Device device = Device::cpu;
  int ranks = 1;
  int threads = 1;
  std::size_t budget = 0;
  std::size_t shared_memory_cap = 0;
  Growth growth = Growth::fastest;
  bool prefers_tiles = false;
  Exchange exchange = Exchange::automatic;
  std::int64_t trials_at_once = 0;       // at most; 0 is all
  std::optional<double> sparse_share{};  // as in Demand
  std::optional<double> absent{};        // if set, the tables are given as sparse rows that leave it out
};

// What to train on.
struct Problem {
  const TestTable* table = nullptr;
  const TestTable* validation = nullptr;
  std::optional<FoldSpec> folds{};
};

// Calls `work` on each rank, with a trainer that is planned for `trials`.
void with_trainer(const Problem& problem, const std::vector<Params>& trials, const Placement& placement,
                  const std::function<void(Trainer&, Backend&, int rank)>& work);

// Keeps the models, and checks that every rank has the same results.
std::vector<TrialResult> run_trials(const Problem& problem, const std::vector<Params>& trials,
                                    const Placement& placement);
TrialResult run_trial(const Problem& problem, const Params& params, const Placement& placement);
Model train(const TestTable& table, const Params& params, const Placement& placement);

// Compares bit for bit.
testing::AssertionResult same_results(const TrialResult& a, const TrialResult& b);

// Against one CPU thread.
void expect_same_everywhere(const Problem& problem, const std::vector<Params>& trials,
                            const std::vector<Placement>& placements);

std::size_t leaves_in(const Tree& tree);
std::vector<int> depths_in(const Tree& tree);
int depth_of(const Tree& tree);
double rmse(const Model& model, const TestTable& table);

// Runs a test as Cpu/... and as Gpu/..., which is skipped where there is no GPU.
class OnEachDevice : public testing::TestWithParam<Device> {
 protected:
  void SetUp() override;
  [[nodiscard]] static Placement here(int ranks = 1) { return {.device = GetParam(), .ranks = ranks}; }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument names a type
#define SHARDBOOST_TEST_ON_EACH_DEVICE(Suite)                         \
  using Suite = OnEachDevice;                                         \
  INSTANTIATE_TEST_SUITE_P(Cpu, Suite, testing::Values(Device::cpu)); \
  INSTANTIATE_TEST_SUITE_P(Gpu, Suite, testing::Values(Device::gpu))
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace shardboost::test

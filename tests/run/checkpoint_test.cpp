#include <gtest/gtest.h>

#include <functional>
#include <map>
#include <stdexcept>

#include "core/data/folds.hpp"
#include "core/util/random.hpp"
#include "cpu/backend.hpp"
#include "dist/thread_communicator.hpp"
#include "run/scheduler.hpp"
#include "run/search.hpp"
#include "run/store/checkpoints.hpp"
#include "run/store/identity.hpp"

namespace shardboost {
namespace {

class MemoryStore final : public CheckpointStore {
 public:
  void append(const std::string& name, std::string_view bytes) override { unfinished_[name] += bytes; }
  void commit(const std::string& name) override {
    files_[name] = std::move(unfinished_.extract(name).mapped());
  }
  std::string read(const std::string& name, std::uint64_t offset, std::size_t count) override {
    return files_[name].substr(offset, count);
  }

 private:
  std::map<std::string, std::string> unfinished_;
  std::map<std::string, std::string> files_;
};

// One feature and three classes. The validation rows are the first few again.
struct ThreeClasses {
  explicit ThreeClasses(std::size_t rows) {
    for (std::size_t row = 0; row < rows; ++row) {
      values.push_back(unit_interval(hash_of(1, row)));
      labels.push_back(static_cast<int>(2 * values.back() + unit_interval(hash_of(2, row))));
    }
    schema.features = {"x"};
    schema.classes = {"a", "b", "c"};
  }

  // Of three or more ranks, the second has no rows.
  [[nodiscard]] LabeledRows share(const Communicator& ranks, std::size_t rows) const {
    const auto start_of = [&](int rank) {
      return rows * (rank == 2 && ranks.size() > 2 ? 1 : rank) / ranks.size();
    };
    const std::size_t begin = start_of(ranks.rank());
    const std::size_t count = start_of(ranks.rank() + 1) - begin;
    return {MatrixView::column(std::span(values).subspan(begin, count)),
            MatrixView::column(std::span(labels).subspan(begin, count)),
            {}};
  }

  std::vector<double> values;
  std::vector<double> labels;
  Schema schema;
};

// Goes on from the store for at most so many rounds, with room for one trial at a time.
std::optional<std::vector<TrialResult>> go_on_for(int rounds, int ranks, MemoryStore& store,
                                                  const std::vector<TrialRequest>& requests) {
  const ThreeClasses table(200);
  std::optional<std::vector<TrialResult>> results;
  run_on_threads(ranks, [&](World& world) {
    const Dataset data(world, table.schema, table.share(world, 200), table.share(world, 31));
    const std::unique_ptr<Backend> backend = make_cpu_backend(world, 1);
    Demand demand;
    demand.include(requests.front().params);
    Trainer trainer(*backend, data, make_folds(data, {.count = 2}), demand);
    const CheckpointSpec spec{data, identity_of_features(data)};
    Checkpoints checkpoints(spec, store, "test");
    std::vector<Trial> trials;
    trials.reserve(requests.size());
    for (const TrialRequest& request : requests)
      trials.push_back({.request = request, .saved = checkpoints.load(request)});
    int left = rounds;
    auto mine = run_trials(
        trainer, std::move(trials), [&] { return --left > 0; }, &checkpoints);
    if (world.rank() == 0) results = std::move(mine);
  });
  return results;
}

TEST(Checkpoint, TrialsThatAreStoppedAfterEveryRoundGoOnWithAnyRanksToTheSameBits) {
  const Params params{.objective = Objective::multiclass, .rounds = 3, .max_leaves = 4, .subsample = 0.7};
  const std::vector<TrialRequest> requests = {
      {.id = 0, .params = params, .keep_curve = true},
      {.id = 1, .params = params, .keep_models = true},
      {.id = 2, .params = params, .rows = TrialRows::all, .keep_curve = true}};
  MemoryStore unused;
  const std::vector<TrialResult> whole = go_on_for(100, 1, unused, requests).value();

  MemoryStore store;
  std::optional<std::vector<TrialResult>> resumed;
  int runs = 0;
  while (!resumed && runs < 100) resumed = go_on_for(1, 1 + runs++ % 4, store, requests);
  ASSERT_EQ(runs, 9);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    EXPECT_EQ(resumed->at(i).curve, whole[i].curve);
    EXPECT_EQ(resumed->at(i).scores.at(0).folds, whole[i].scores.at(0).folds);
    EXPECT_EQ(resumed->at(i).models, whole[i].models);
  }
}

TEST(Checkpoint, MarginsOfMoreRowsThanARecordHoldsReturnToTheirRows) {
  constexpr std::size_t kManyRows = 300'000;
  const ThreeClasses table(kManyRows);
  MemoryStore store;
  for (const int ranks : {3, 2}) {
    run_on_threads(ranks, [&](World& world) {
      const Dataset data(world, table.schema, table.share(world, kManyRows));
      const CheckpointSpec spec{data};
      Checkpoints checkpoints(spec, store, "test");
      const auto* first = table.values.data() + data.first_row();
      const std::vector<std::vector<double>> margins = {{first, first + data.training().size()}};
      if (ranks == 3) checkpoints.save({}, {.snapshot = {{}, margins}});
      EXPECT_TRUE(checkpoints.load({}).value().snapshot.margins == margins);
    });
  }
}

TEST(Checkpoint, ARecordMayBeEmptyOrFillItsPiecesExactly) {
  const std::vector<std::string> records = {"", std::string(4 << 20, 'a'), std::string((4 << 20) + 1, 'b')};
  LoneCommunicator rank;
  MemoryStore store;
  CheckpointWriter writer(rank, store, "file");
  for (const std::string& record : records) writer.write(record);
  writer.commit();
  CheckpointReader reader(rank, store, "file");
  for (const std::string& record : records) EXPECT_TRUE(reader.read() == record);
}

class RowByRow final : public FeatureSource {
 public:
  explicit RowByRow(std::span<const double> values) : values_(values) {}
  void scan(const VisitRows& visit) const override {
    for (std::size_t row = 0; row < values_.size(); ++row)
      visit(row, MatrixView::column(values_.subspan(row, 1)));
  }

 private:
  std::span<const double> values_;
};

TEST(DataIdentity, IsTheSameForStreamedFeaturesAndCoversOffsetsQueriesAndLevels) {
  const ThreeClasses table(9);
  LoneCommunicator rank;
  const LabeledRows plain = table.share(rank, 9);
  const auto changes = [&](const LabeledRows& rows, const Schema& schema) {
    return differences(identity_of_features(Dataset(rank, table.schema, plain)),
                       identity_of_features(Dataset(rank, schema, rows)));
  };
  const RowByRow source(table.values);
  LabeledRows rows = plain;
  rows.features.data = nullptr;
  rows.source = &source;
  EXPECT_EQ(changes(rows, table.schema), "");

  const std::vector<double> offsets(27, 0.5);
  rows.offsets = MatrixView::row_major(offsets.data(), 9, 3);
  rows.queries = plain.labels;
  Schema schema = table.schema;
  schema.types = {{FeatureType::Kind::category, {"p", "q"}}};
  EXPECT_EQ(changes(rows, schema),
            "the data's categories changed; the data's offsets changed; the data's queries changed");
}

// A group of one whose device fails between two rounds.
class FailingDevice final : public Communicator {
 public:
  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 1; }
  void allreduce(std::span<std::int64_t> /*values*/, Reduction /*reduction*/) override {}
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override {
    if (fails()) throw std::runtime_error("CUDA failed");
    return {Bytes(mine.begin(), mine.end())};
  }

  std::function<bool()> fails = [] { return false; };
};

TEST(DeviceFailure, EndsASearchWithEveryFinishedTrialReported) {
  const Space space({{"objective", "multiclass"}}, {{"rounds", std::vector<ParamValue>{1, 2, 3, 50}}});
  const ThreeClasses table(60);
  const std::unique_ptr<World> world = make_lone_world();
  FailingDevice group;
  const Dataset data(group, table.schema, table.share(group, 60));
  const std::unique_ptr<Backend> backend = make_cpu_backend(group, 1);
  Trainer trainer(*backend, data, make_folds(data, {.count = 2}), space.demand());
  group.fails = [&] { return !trainer.idle() && trainer.running().front()->id == 3; };
  std::size_t reported = 0;
  const auto count = [&](std::span<const TrialRecord* const> finished, const History&) {
    reported += finished.size();
  };
  try {
    Observer observer;
    run_search({*world, group, trainer, observer}, Strategy(space, {.sampler = SamplerKind::grid}), {},
               {count});
    FAIL() << "the search went on";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "CUDA failed");
  }
  EXPECT_EQ(reported, 3);
}

}  // namespace
}  // namespace shardboost

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/data/query_ranges.hpp"
#include "core/objective/lambdarank.hpp"
#include "core/tree/team.hpp"
#include "training/harness.hpp"

namespace shardboost::test {
namespace {

SHARDBOOST_TEST_ON_EACH_DEVICE(Ranking);

// Sorts as a GPU's team does, and may take each call's items in the opposite order.
struct NetworkTeam : SerialTeam {
  bool backwards = false;

  template <class Work>
  void for_each(std::uint32_t count, Work work) const {
    for (std::uint32_t i = 0; i < count; ++i) work(backwards ? count - 1 - i : i);
  }

  template <class Width, class Work>
  void for_each_cell(std::uint32_t lines, Width width_of, Work work) const {
    for_each(lines, [&](std::uint32_t line) {
      for_each(width_of(line), [&](std::uint32_t column) { work(line, column); });
    });
  }

  void sort(RankedRow* rows, std::uint32_t count) const { sort_by_network(*this, rows, count); }
};

struct OneQuery {
  std::vector<double> labels;
  std::vector<double> margins;
  std::vector<Role> roles;

  OneQuery(RowIndex rows, double spread) {
    std::mt19937_64 random(rows);
    for (RowIndex row = 0; row < rows; ++row) {
      labels.push_back(static_cast<double>(random() % 4));
      margins.push_back(spread * static_cast<double>(random() % 50));
      roles.push_back(row % 7 == 6 ? Role::held_out : Role::train);
    }
  }

  std::vector<Derivatives> by_team(const NetworkTeam& team, std::uint32_t top_places) {
    const auto rows = static_cast<RowIndex>(labels.size());
    std::vector<Derivatives> found(rows);
    std::vector<RankedRow> memory(RankedQuery::bytes(rows) / sizeof(RankedRow), {~0ULL, ~0U});
    BinnedTable table{.labels = labels.data()};
    table.rows = table.training_rows = rows;
    TreeTask task;
    task.top_places = top_places;
    task.roles = roles.data();
    task.fitted = margins.data();
    task.stored = found.data();
    store_lambdarank(team, table, task, {0, rows}, RankedQuery(memory.data(), rows));
    return found;
  }

  [[nodiscard]] std::vector<Derivatives> by_definition(std::size_t top_places) const {
    std::vector<std::size_t> order;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (roles[row] == Role::train) order.push_back(row);
    }
    std::vector<std::size_t> best = order;
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t row) { return margins[row]; });
    std::ranges::sort(best, std::greater(), [&](std::size_t row) { return labels[row]; });
    const auto discount = [](std::size_t place) { return 1 / std::log2(static_cast<double>(place) + 2); };
    const bool all_tied = margins[order.front()] == margins[order.back()];
    std::vector<Derivatives> sums(labels.size());
    double ideal = 0;
    double force = 0;
    for (std::size_t i = 0; i < std::min(top_places, order.size()); ++i) {
      ideal += (std::exp2(labels[best[i]]) - 1) * discount(i);
      for (std::size_t j = i + 1; j < order.size(); ++j) {
        const auto [high, low] = labels[order[i]] > labels[order[j]] ? std::pair(order[i], order[j])
                                                                     : std::pair(order[j], order[i]);
        const double lead = margins[high] - margins[low];
        const double stake = (std::exp2(labels[high]) - std::exp2(labels[low])) *
                             (discount(i) - discount(j)) / (all_tied ? 1 : 0.01 + std::abs(lead));
        const double doubt = 1 / (1 + std::exp(lead));
        sums[high].gradient -= stake * doubt;
        sums[low].gradient += stake * doubt;
        for (const std::size_t row : {high, low}) sums[row].hessian += stake * doubt * (1 - doubt);
        force += 2 * stake * doubt;
      }
    }
    const double factor = force > 0 ? std::log2(1 + force / ideal) / force : 0;
    for (Derivatives& sum : sums) sum = {sum.gradient * factor, sum.hessian * factor};
    return sums;
  }
};

TEST(LambdaRankPairs, MatchTheirDefinitionAndHaveTheSameBitsInAnyOrderOfWork) {
  for (const RowIndex rows : {1, 2, 5, 33, 38, 39, 64, 77, 129, 300}) {
    for (const std::uint32_t top_places : {1, 30, 45, 1000}) {
      for (const double spread : {0.0, 0.1, 400.0}) {
        SCOPED_TRACE(testing::Message() << rows << " rows, top " << top_places << ", spread " << spread);
        OneQuery query(rows, spread);
        const std::vector<Derivatives> expected = query.by_definition(top_places);
        const std::vector<Derivatives> forwards = query.by_team({}, top_places);
        const std::vector<Derivatives> backwards = query.by_team({{}, true}, top_places);
        for (RowIndex row = 0; row < rows; ++row) {
          ASSERT_NEAR(forwards[row].gradient, expected[row].gradient, 1e-12);
          ASSERT_NEAR(forwards[row].hessian, expected[row].hessian, 1e-12);
          ASSERT_EQ(forwards[row].gradient, backwards[row].gradient);
          ASSERT_EQ(forwards[row].hessian, backwards[row].hessian);
        }
      }
    }
  }
}

TEST_P(Ranking, QueriesOfEverySizeGiveTheSameBitsEverywhere) {
  const std::vector<std::size_t> sizes{1, 2, 128, 31, 129, 3, 127, 700, 256, 130, 40, 3000, 1, 90};
  TestTable table = make_table({.rows = std::reduce(sizes.begin(), sizes.end()),
                                .objective = Objective::lambdarank,
                                .weighted = true});
  table.queries.clear();
  for (std::size_t query = 0; query < sizes.size(); ++query)
    table.queries.insert(table.queries.end(), sizes[query], static_cast<double>(query));
  const Params usual{.objective = Objective::lambdarank,
                     .metrics = {{Metric::ndcg, 10}, Metric::map},
                     .rounds = 3,
                     .max_leaves = 8};
  Params deep = usual;
  deep.lambdarank_truncation_level = 70;
  const std::vector<Placement> placements{{.device = GetParam(), .threads = 2}, here(2)};
  expect_same_everywhere({&table, &table}, {usual, deep}, placements);
  expect_same_everywhere({&table, nullptr, FoldSpec{.count = 2}}, {usual, deep}, placements);
}

TEST_P(Ranking, QueriesOfOneIdStayApartWhenTheRowsBetweenThemHaveNoWeight) {
  constexpr std::size_t kQueryRows = 200;
  TestTable apart =
      make_table({.rows = 3 * kQueryRows, .objective = Objective::lambdarank, .weighted = true});
  TestTable alike = apart;
  for (std::size_t row = 0; row < apart.rows(); ++row) {
    const std::size_t query = row / kQueryRows;
    apart.queries[row] = static_cast<double>(query);
    alike.queries[row] = static_cast<double>(query % 2);
    if (query == 1) apart.weights[row] = alike.weights[row] = 0;
  }
  const Params params{.objective = Objective::lambdarank, .rounds = 3, .max_leaves = 8};
  EXPECT_EQ(run_trial({&alike, &alike}, params, here()).scores[0].mean,
            run_trial({&apart, &apart}, params, here()).scores[0].mean);
}

TEST_P(Ranking, EachRowOfALongTableKnowsItsQuery) {
  constexpr RowIndex kFirstRow = 5;
  std::vector<double> ids;
  std::vector<std::pair<RowIndex, RowIndex>> expected;
  for (RowIndex query = 0, begin = kFirstRow; ids.size() < 300'000; ++query) {
    const RowIndex rows = std::array{8192, 1, 2, 9000, 77}[query % 5];
    ids.insert(ids.end(), rows, query % 2);
    expected.insert(expected.end(), rows, {begin, begin + rows});
    begin += rows;
  }
  std::vector<RowRange> found(kFirstRow + ids.size());
  const TestTable any = make_table({});
  with_trainer({&any}, {Params()}, here(), [&](Trainer&, Backend& backend, int) {
    const DeviceMemory memory = backend.allocate(found.size() * sizeof(RowRange));
    auto* const table = reinterpret_cast<RowRange*>(memory.get());
    upload_query_of_each_row(backend, table, kFirstRow, find_queries(MatrixView::column(ids)));
    backend.download(found.data(), table, found.size() * sizeof(RowRange));
  });
  for (std::size_t row = 0; row < ids.size(); ++row)
    ASSERT_EQ(std::pair(found[kFirstRow + row].begin, found[kFirstRow + row].end), expected[row]) << row;
}

// One query's scores under a model without splits, so that the offsets rank its rows.
std::vector<double> query_scores(const std::vector<double>& labels, const std::vector<double>& offsets,
                                 int rules_version, const Placement& placement) {
  const std::vector<double> zeros(labels.size());
  const TestTable table{1, 0, zeros, labels, {}, offsets, zeros};
  const Params params{
      .objective = Objective::lambdarank,
      .metrics = {{Metric::ndcg, 3}, Metric::ndcg, {Metric::map, 2}, {Metric::map, 4}, Metric::map},
      .rounds = 1,
      .rules_version = rules_version};
  std::vector<double> scores;
  for (const MetricScore& score : run_trial({&table, &table}, params, placement).scores)
    scores.push_back(score.mean);
  return scores;
}

// Under the first rules, tied rows rank in the table's order.
TEST_P(Ranking, TiedRowsScoreTheMeanOfAllTheirOrders) {
  const std::vector<double> offsets{2, 1, 1, 1, 1, 0};
  std::vector<double> labels{1, 0, 0, 1, 3, 2};
  const std::vector<double> tied = query_scores(labels, offsets, kNewestRules, here());
  constexpr double kOrders = 12;
  std::vector<double> means(tied.size());
  do {
    EXPECT_EQ(query_scores(labels, offsets, kNewestRules, here()), tied);
    const std::vector<double> in_order = query_scores(labels, offsets, 1, here());
    EXPECT_EQ(in_order, query_scores(labels, {5, 4, 3, 2, 1, 0}, kNewestRules, here()));
    for (std::size_t i = 0; i < means.size(); ++i) means[i] += in_order[i] / kOrders;
  } while (std::next_permutation(labels.begin() + 1, labels.end() - 1));
  for (std::size_t i = 0; i < means.size(); ++i) EXPECT_NEAR(tied[i], means[i], 1e-12) << i;
}

}  // namespace
}  // namespace shardboost::test

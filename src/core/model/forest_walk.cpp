#include "core/model/forest_walk.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/data/sparse_rows.hpp"
#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kWalksInStep = 8;
constexpr std::size_t kReadingsInCache = 4096;

using Walks = std::array<std::uint32_t, kWalksInStep>;  // the node that each has reached

// Makes several walks side by side, so that their loads overlap. tree_of(walk) gives a walk's nodes, and
// read(walk, reading) its row's values.
template <bool kLevels, class TreeOf, class Read>
Walks walk_in_step(const std::uint16_t* level_lists, TreeOf tree_of, Read read) {
  Walks at{};
  const auto step = [&](std::size_t walk) {
    const ForestNode& node = tree_of(walk)[at[walk]];
    at[walk] = node.next<kLevels>(read(walk, node.reading<kLevels>()), level_lists,
                                  [&](std::uint32_t feature) { return read(walk, 2 * feature); });
  };
  for (bool walking = true; walking;) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < 4 * kWalksInStep; ++i) step(i % kWalksInStep);
    walking = false;
#pragma GCC unroll 8
    for (std::size_t walk = 0; walk < kWalksInStep; ++walk)
      walking |= tree_of(walk)[at[walk]].left + 1 != at[walk];
  }
  return at;
}

template <class TreeOf, class Read>
Walks find_leaves(const ForestView& forest, TreeOf tree_of, Read read) {
  return forest.level_lists == nullptr ? walk_in_step<false>(nullptr, tree_of, read)
                                       : walk_in_step<true>(forest.level_lists, tree_of, read);
}

// One row goes down several trees at once. read(reading) gives its values.
template <class Read, class Visit>
void visit_leaves_of_row(const ForestView& forest, std::size_t row, Read read, Visit visit) {
  for (std::size_t first = 0, output = 0; first < forest.trees; first += kWalksInStep) {
    std::array<const ForestNode*, kWalksInStep> trees{};
    for (std::size_t i = 0; i < kWalksInStep; ++i)
      trees[i] = forest.nodes + forest.roots[std::min(first + i, forest.trees - 1)];
    const Walks leaves = find_leaves(
        forest, [&](std::size_t walk) { return trees[walk]; },
        [=](std::size_t, std::uint32_t reading) { return read(reading); });
    for (std::size_t i = 0; i < std::min(kWalksInStep, forest.trees - first); ++i) {
      visit(row, first + i, output, leaves[i]);
      if (++output == forest.outputs) output = 0;
    }
  }
}

// For too few rows to walk side by side.
template <class Visit>
void visit_leaves_of_few(const ForestView& forest, const MatrixView& features, Visit visit) {
  std::vector<double> readings(2 * features.columns);
  for (std::size_t row = 0; row < features.rows; ++row) {
    for (std::uint32_t reading = 0; reading < readings.size(); ++reading)
      readings[reading] = reading_of(features.at(row, reading / 2), reading);
    visit_leaves_of_row(
        forest, row, [own = readings.data()](std::uint32_t reading) { return own[reading]; }, visit);
  }
}

// Each thread keeps the readings of a row of absent cells, and changes only those that a row has entries for.
// Where laying those out would take longer than the walks, each step looks its entry up.
template <class Visit>
void visit_leaves_of_sparse(const ForestView& forest, const MatrixView& features, int threads, Visit visit) {
  constexpr std::size_t kColumnsPerWalk = 64;
  constexpr std::size_t kRowsPerTask = 64;
  if (features.rows * forest.trees * kColumnsPerWalk < features.columns) {
    for (std::size_t row = 0; row < features.rows; ++row) {
      const auto read = [&](std::uint32_t reading) {
        return reading_of(features.at(row, reading / 2), reading);
      };
      visit_leaves_of_row(forest, row, read, visit);
    }
    return;
  }
  const double absent = features.sparse().absent;
  std::vector<std::vector<double>> by_worker(std::max(threads, 1));
  parallel_ranges(features.rows, kRowsPerTask, threads, [&](std::size_t begin, std::size_t end, int worker) {
    const bool is_new = by_worker[worker].empty();
    by_worker[worker].resize(2 * features.columns);
    double* const readings = by_worker[worker].data();
    const auto set = [=](std::size_t column, double value) {
      readings[2 * column] = value;
      readings[2 * column + 1] = reading_of(value, 1);
    };
    for (std::size_t column = 0; is_new && column < features.columns; ++column) set(column, absent);
    for (std::size_t row = begin; row < end; ++row) {
      for_each_entry(features, row, set);
      visit_leaves_of_row(
          forest, row, [=](std::uint32_t reading) { return readings[reading]; }, visit);
      for_each_entry(features, row, [=](std::size_t column, double) { set(column, absent); });
    }
  });
}

// Calls visit(row, tree, output, leaf) for every row, with its trees in order.
template <class Visit>
void visit_leaves(const ForestView& forest, const MatrixView& features, int threads, Visit visit) {
  if (features.is_sparse()) return visit_leaves_of_sparse(forest, features, threads, visit);
  if (features.rows < kWalksInStep) return visit_leaves_of_few(forest, features, visit);
  const std::size_t readings_per_row = 2 * features.columns;
  const std::size_t block = divide_up(kReadingsInCache, readings_per_row * kWalksInStep) * kWalksInStep;
  parallel_ranges(features.rows, block, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<double> readings(block * readings_per_row);
    for (std::size_t i = 0; i < end - begin; ++i) {
      double* own = &readings[(i - i % kWalksInStep) * readings_per_row + i % kWalksInStep];
      for (std::uint32_t reading = 0; reading < readings_per_row; ++reading) {
        own[reading * kWalksInStep] = reading_of(features.at(begin + i, reading / 2), reading);
      }
    }
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      const std::size_t output = tree % forest.outputs;
      for (std::size_t first = begin; first < end; first += kWalksInStep) {
        const ForestNode* nodes = forest.nodes + forest.roots[tree];
        const double* own = &readings[(first - begin) * readings_per_row];
        const Walks leaves = find_leaves(
            forest, [=](std::size_t) { return nodes; },
            [=](std::size_t walk, std::uint32_t reading) { return own[reading * kWalksInStep + walk]; });
        for (std::size_t i = 0; i < std::min(kWalksInStep, end - first); ++i)
          visit(first + i, tree, output, leaves[i]);
      }
    }
  });
}

}  // namespace

void add_forest_on_host(const ForestView& forest, const MatrixView& features, double* margins, int threads) {
  visit_leaves(forest, features, threads,
               [=](std::size_t row, std::size_t tree, std::size_t output, std::uint32_t leaf) {
                 margins[row * forest.outputs + output] += forest.leaf_values[forest.roots[tree] + leaf];
               });
}

void find_leaves_on_host(const ForestView& forest, const MatrixView& features, std::uint32_t* leaves,
                         int threads) {
  visit_leaves(forest, features, threads,
               [=](std::size_t row, std::size_t tree, std::size_t, std::uint32_t leaf) {
                 leaves[row * forest.trees + tree] = leaf;
               });
}

}  // namespace shardboost

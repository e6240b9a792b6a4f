#include "core/model/forest_walk.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "core/util/parallel.hpp"

namespace shardboost {
namespace {

constexpr std::size_t kRowsInStep = 8;
constexpr std::size_t kReadingsInCache = 4096;

// Walks several rows down a tree side by side, so that their loads overlap. `readings` is [reading][row].
template <bool kLevels>
std::array<std::uint32_t, kRowsInStep> find_leaves(const ForestNode* tree, const std::uint16_t* level_lists,
                                                   const double* readings) {
  std::array<std::uint32_t, kRowsInStep> at{};
  const auto step = [&](std::size_t row) {
    const ForestNode& node = tree[at[row]];
    at[row] = node.next<kLevels>(readings[node.reading<kLevels>() * kRowsInStep + row], level_lists);
  };
  for (bool walking = true; walking;) {
#pragma GCC unroll 32
    for (std::size_t i = 0; i < 4 * kRowsInStep; ++i) step(i % kRowsInStep);
    walking = false;
#pragma GCC unroll 8
    for (const std::uint32_t node : at) walking |= tree[node].left + 1 != node;
  }
  return at;
}

// Calls visit(row, tree, output, leaf) for every row, with its trees in order.
template <class Visit>
void visit_leaves(const ForestView& forest, const MatrixView& features, int threads, Visit visit) {
  if (features.rows == 0) return;
  const std::size_t readings_per_row = 2 * features.columns;
  const std::size_t block = divide_up(kReadingsInCache, readings_per_row * kRowsInStep) * kRowsInStep;
  parallel_ranges(features.rows, block, threads, [&](std::size_t begin, std::size_t end, int) {
    std::vector<double> readings(block * readings_per_row);
    for (std::size_t i = 0; i < end - begin; ++i) {
      double* own = &readings[(i - i % kRowsInStep) * readings_per_row + i % kRowsInStep];
      for (std::uint32_t reading = 0; reading < readings_per_row; ++reading) {
        own[reading * kRowsInStep] = reading_of(features.at(begin + i, reading / 2), reading);
      }
    }
    for (std::size_t tree = 0; tree < forest.trees; ++tree) {
      const std::size_t output = tree % forest.outputs;
      for (std::size_t first = begin; first < end; first += kRowsInStep) {
        const ForestNode* nodes = forest.nodes + forest.roots[tree];
        const double* own = &readings[(first - begin) * readings_per_row];
        const auto leaves = forest.level_lists == nullptr ? find_leaves<false>(nodes, nullptr, own)
                                                          : find_leaves<true>(nodes, forest.level_lists, own);
        for (std::size_t i = 0; i < std::min(kRowsInStep, end - first); ++i)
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

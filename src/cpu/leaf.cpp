#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/tree/leaves.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/derivatives.hpp"
#include "cpu/tally.hpp"

namespace shardboost::cpu {
namespace {

void raise_atomically(std::int64_t& word, std::int64_t value) {
  const std::atomic_ref shared(word);
  for (std::int64_t seen = shared.load(); seen < value && !shared.compare_exchange_weak(seen, value);) {
  }
}

void sum_range(const Wave& wave, std::uint32_t tree, RowIndex begin, RowIndex end) {
  const TreeTask& task = wave.tasks[tree];
  const std::uint32_t* positions = task.scratch.positions;
  const TreeState state = *task.scratch.state;
  const Leaves leaves(wave, tree);
  Tally sums(&wave.leaf_sums[leaves.first_node].gradient, 2 * leaves.nodes, 2 * (end - begin));
  for_derivatives(wave.table, task, begin, end, [=, &sums](RowIndex row, const Derivatives& exact) {
    const std::uint32_t position = positions[row];
    if (!in_bag(position)) return;
    const LeafSums terms = leaf_terms(state, exact);
    sums.add(2 * leaves.grown[position].leaf, terms.gradient);
    sums.add(2 * leaves.grown[position].leaf + 1, terms.hessian);
  });
}

// A row that has no vote on one digit has none on the later ones, and few rows last beyond the first digits.
// So each range keeps its voters in its part of the row list, which growth no longer needs.
void vote_in_range(const Wave wave, std::uint32_t tree, RowIndex begin, RowIndex end, int pass) {
  constexpr RowIndex kEndOfList = ~RowIndex{0};
  const TreeTask task = wave.tasks[tree];
  if (!has_median_leaves(task.loss.objective)) return;
  const Leaves leaves(wave, tree);
  const std::span<RowIndex> list(task.scratch.listed_rows + begin, end - begin);
  if (pass == 0 || pass == MedianSearch::kPasses) std::iota(list.begin(), list.end(), begin);
  const std::span<const RowIndex> voters(list.begin(), std::ranges::find(list, kEndOfList));

  std::int64_t* weights = wave.digit_weights + std::size_t{leaves.first_node} * MedianSearch::kDigitValues;
  Tally votes(weights, std::size_t{leaves.nodes} * MedianSearch::kDigitValues, 4 * voters.size());
  std::size_t kept = 0;
  for (const RowIndex row : voters) {
    const auto vote = [&](const std::int64_t& word, std::int64_t weight) {
      votes.add(&word - weights, weight);
      list[kept++] = row;
    };
    vote_for_median(wave, task, leaves, row, pass, vote, raise_atomically);
  }
  if (kept < list.size()) list[kept] = kEndOfList;
}

}  // namespace

void CpuBackend::sum_leaves(const Wave& wave, std::uint32_t nodes) {
  for_ranges(nodes, [&](std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node) close_node(wave, node);
  });
  for_ranges_of_each(
      wave.trees, wave.table.training_rows,
      [&](std::uint32_t tree, RowIndex begin, RowIndex end) { sum_range(wave, tree, begin, end); });
}

void CpuBackend::vote_for_medians(const Wave& wave, int pass) {
  for_ranges_of_each(
      wave.trees, wave.table.training_rows,
      [&](std::uint32_t tree, RowIndex begin, RowIndex end) { vote_in_range(wave, tree, begin, end, pass); });
}

void CpuBackend::narrow_medians(const Wave& wave, std::uint32_t nodes, int pass) {
  for_ranges(nodes, [&](std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node) narrow_median(wave, node, pass);
  });
}

void CpuBackend::add_outputs(const Wave& wave, std::uint32_t nodes) {
  for_ranges(nodes, [&](std::size_t begin, std::size_t end) {
    for (std::size_t node = begin; node < end; ++node) set_output(wave, node);
  });
  for_ranges_of_each(wave.trees, wave.table.rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const TreeTask task = wave.tasks[tree];
    const Leaves leaves(wave, tree);
    for (RowIndex row = begin; row < end; ++row) add_output(task, leaves, row);
  });
}

}  // namespace shardboost::cpu

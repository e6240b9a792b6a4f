#include <algorithm>
#include <atomic>
#include <utility>

#include "core/tree/leaves.hpp"
#include "cpu/tree/growing_tree.hpp"

namespace shardboost::cpu {
namespace {

// Calls work(node, rows) on parts of each unexpanded node's first `lists` lists. Leaves' rows are
// interleaved, so it takes all leaves' rows in one range of the table at a time, whose `by_row` then pass
// through one cache, once.
template <class T, class Work>
void for_rows_of_leaves(const GrowingTree& tree, std::size_t lists, const T* by_row, Work work) {
  constexpr std::size_t kRangeRows = 16384;
  constexpr std::size_t kRowsWorthAThread = 8192;
  constexpr std::size_t kRowsWorthAVisit = 8;  // for each node, in each range
  constexpr std::size_t kRowsInLine = 64 / sizeof(T);
  const std::size_t nodes = tree.wave.loads_before[1].nodes;
  const std::size_t rows = tree.wave.table.rows;
  const RowIndex* const list = tree.memory.list;
  const std::size_t threads = std::clamp<std::size_t>(rows / kRowsWorthAThread, 1, tree.threads.share());
  const std::size_t ranges = threads * std::max<std::size_t>(rows / kRangeRows / threads, 1);
  if (ranges == 1 || ranges * nodes * kRowsWorthAVisit > rows) {
    return tree.threads.for_each(threads, [&](std::size_t part, int) {
      for (NodeIndex node = nodes * part / threads; node < nodes * (part + 1) / threads; ++node) {
        for (std::size_t i = 0; i < lists && tree.task.scratch.routes[node].left == 0; ++i)
          work(node, tree.rows(tree.memory.node_rows[node][i]));
      }
    });
  }
  tree.threads.for_each(threads, [&](std::size_t part, int worker) {
    const auto rows_before = [&](RowRange range, std::size_t bound) {
      return count_leading(range.end - range.begin,
                           [&](RowIndex i) { return list[range.begin + i] < bound; });
    };
    std::vector<LeafCursor>& cursors = tree.workers[worker].cursors;
    cursors.clear();
    for (NodeIndex node = 0; node < nodes; ++node) {
      for (std::size_t i = 0; i < lists && tree.task.scratch.routes[node].left == 0; ++i) {
        RowRange rest = tree.memory.node_rows[node][i];
        if (part != 0) rest.begin += rows_before(rest, rows * part / threads);
        if (rest.begin != rest.end) cursors.push_back({node, rest});
      }
    }
    for (std::size_t range = ranges * part / threads; range < ranges * (part + 1) / threads; ++range) {
      const std::size_t bound = rows * (range + 1) / ranges;
      for (std::size_t row = rows * range / ranges; row < bound; row += kRowsInLine)
        __builtin_prefetch(by_row + row, 0, 2);
      for (LeafCursor& cursor : cursors) {
        RowIndex end = cursor.rest.begin;
        while (end < cursor.rest.end && list[end] < bound) ++end;
        work(cursor.node, tree.rows({std::exchange(cursor.rest.begin, end), end}));
      }
    }
  });
}

void find_median(const GrowingTree& tree, NodeIndex leaf) {
  const Wave& wave = tree.wave;
  const std::span<const RowIndex> rows = tree.bag_of(leaf);
  // Growth has no more need of the terms, so they make room for each row's residual and weight.
  const std::span all(tree.memory.terms + tree.memory.node_rows[leaf][kInBag].begin, rows.size());
  const auto residual_of = [](const WideFormat::Term& voter) { return bits_as<double>(voter.gradient); };
  for (std::size_t i = 0; i < rows.size(); ++i) {
    all[i] = {bits_as<std::int64_t>(median_residual(tree.task, rows[i])),
              median_weight(wave.table, tree.task, rows[i])};
  }
  // A row that has no vote on one digit has none on the later ones.
  std::int64_t* const weights = wave.digit_weights + std::size_t{leaf} * MedianSearch::kDigitValues;
  std::size_t voters = all.size();
  for (int pass = 0; pass < MedianSearch::kPasses; ++pass) {
    const MedianSearch search = wave.medians[leaf];
    const std::size_t earlier = std::exchange(voters, 0);
    for (std::size_t i = 0; i < earlier; ++i) {
      const WideFormat::Term voter = all[i];
      const int digit = search.digit_of(residual_of(voter), pass);
      const bool votes = digit >= 0;
      weights[static_cast<unsigned>(digit) % MedianSearch::kDigitValues] += voter.hessian * votes;
      all[i] = std::exchange(all[voters], voter);
      voters += votes;
    }
    narrow_median(wave, leaf, pass);
  }
  const MedianSearch search = wave.medians[leaf];
  std::int64_t bid = MedianSearch::kNoSuccessor;
  for (const WideFormat::Term& voter : all) bid = greater(bid, search.successor_bid(residual_of(voter)));
  wave.successor_bids[leaf] = bid;
}

}  // namespace

void finish_tree(const GrowingTree& tree) {
  const Wave& wave = tree.wave;
  const std::uint32_t nodes = wave.loads_before[1].nodes;
  for (NodeIndex node = 0; node < nodes; ++node) close_node(wave, node);

  for_rows_of_leaves(tree, 1, tree.memory.derivatives, [&](NodeIndex node, std::span<const RowIndex> rows) {
    const TreeState& state = *tree.task.scratch.state;
    LeafSums sums;
    for (const RowIndex row : rows) {
      const LeafSums terms = leaf_terms(state, tree.memory.derivatives[row]);
      sums.gradient += terms.gradient;
      sums.hessian += terms.hessian;
    }
    LeafSums& total = wave.leaf_sums[wave.grown[node].leaf];
    std::atomic_ref(total.gradient) += sums.gradient;
    std::atomic_ref(total.hessian) += sums.hessian;
  });
  if (has_median_leaves(tree.task.loss.objective)) {
    tree.threads.for_each(nodes, [&](std::size_t node, int) {
      if (wave.grown[node].left == 0 && wave.grown[node].leaf == node) find_median(tree, node);
    });
  }
  for (NodeIndex node = 0; node < nodes; ++node) set_output(wave, node);

  for_rows_of_leaves(tree, 2, tree.task.margins, [&](NodeIndex node, std::span<const RowIndex> rows) {
    const double value = wave.grown[node].value;
    double* const margins = tree.task.margins;
    for (const RowIndex row : rows) margins[row] += value;
  });
}

}  // namespace shardboost::cpu

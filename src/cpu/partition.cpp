#include <array>
#include <atomic>

#include "core/frontier.hpp"
#include "core/routing.hpp"
#include "core/team.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

constexpr std::uint32_t kMostCountedNodes = 4096;

// Returns the first place in the row list of `count` rows that have arrived at `node`.
RowIndex reserve(const TreeScratch& tree, NodeIndex node, RowIndex count) {
  Segment& segment = tree.segments[node];
  const RowIndex earlier = std::atomic_ref(segment.size).fetch_add(count, std::memory_order_relaxed);
  return place_in_list(node, segment.anchor, earlier, count);
}

struct Arrival {
  RowIndex row;
  NodeIndex node;
};

void route_range(const BinnedTable table, const TreeScratch tree, RowIndex begin, RowIndex end) {
  const NodeIndex first_new = tree.state->first_new();
  const std::uint32_t new_nodes = tree.state->step.new_nodes;
  const bool counted = new_nodes <= kMostCountedNodes;
  std::array<RowIndex, kMostCountedNodes> places;  // a count per new node, and then its next place
  std::fill_n(places.begin(), counted ? new_nodes : 0, 0);
  std::array<Arrival, kRowsPerChunk> listed;
  std::size_t listed_count = 0;

  for (RowIndex row = begin; row < end; ++row) {
    const std::uint32_t position = tree.positions[row];
    const Route route = route_at(tree, position);
    if (route.left == 0) continue;
    const Move move = follow_route(route, position, table.column_bin(row, route.question.feature));
    tree.positions[row] = position_after(move, position);
    if (!move.counted) continue;
    if (counted) {
      ++places[move.node - first_new];
    } else if (!move.listed) {
      reserve(tree, move.node, 1);
    }
    listed[listed_count] = {row, move.node};
    listed_count += move.listed ? 1 : 0;
  }
  for (std::uint32_t i = 0; counted && i < new_nodes; ++i) {
    if (places[i] != 0) places[i] = reserve(tree, first_new + i, places[i]);
  }
  for (const Arrival& arrival : std::span(listed).first(listed_count)) {
    const RowIndex place = counted ? places[arrival.node - first_new]++ : reserve(tree, arrival.node, 1);
    tree.listed_rows[place] = arrival.row;
    tree.listed_pairs[place] = tree.pairs[arrival.row];
  }
}

}  // namespace

void CpuBackend::plant_roots(const Wave& wave) {
  const SerialTeam team;
  for (std::uint32_t tree = 0; tree < wave.trees; ++tree)
    Frontier(team, wave, tree).plant(wave.root_sums[tree]);
  planned_load_ = total_load(team, wave);
}

void CpuBackend::advance_frontiers(const Wave& wave) {
  const SerialTeam team;
  parallel_for(wave.trees, threads_, [&](std::size_t tree, int) { Frontier(team, wave, tree).advance(); });
  planned_load_ = total_load(team, wave);
}

void CpuBackend::route_rows(const Wave& wave) {
  if (planned_load_.new_nodes == 0) return;
  for_ranges_of_each(wave.trees, wave.table.rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const TreeScratch& scratch = wave.tasks[tree].scratch;
    if (scratch.state->step.new_nodes > 0) route_range(wave.table, scratch, begin, end);
  });
}

}  // namespace shardboost::cpu

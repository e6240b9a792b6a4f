#include <array>
#include <atomic>

#include "core/tree/frontier.hpp"
#include "core/tree/routing.hpp"
#include "core/tree/team.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/vectorized.hpp"

namespace shardboost::cpu {
namespace {

// Returns the first place in the row list of `count` rows that have arrived at `node`.
RowIndex reserve(const TreeScratch& tree, NodeIndex node, RowIndex count) {
  Segment& segment = tree.segments[node];
  const RowIndex earlier = std::atomic_ref(segment.size).fetch_add(count, std::memory_order_relaxed);
  return place_in_list(node, segment.anchor, earlier, count);
}

// The routes of a block of rows, field by field, so that they can be followed with vectors.
class RouteBlock {
 public:
  static constexpr std::size_t kRows = 256;

  void set(std::size_t i, const Route& route) {
    bins_[i] = route.condition.bin;
    missing_left_[i] = route.condition.missing_left;
    left_[i] = route.left;
    listing_[i] = route.listing;
  }

  Route operator[](std::size_t i) const {
    return {{0, bins_[i], missing_left_[i] != 0}, left_[i], listing_[i]};
  }

 private:
  std::array<std::uint16_t, kRows> bins_;
  std::array<std::uint16_t, kRows> missing_left_;
  std::array<NodeIndex, kRows> left_;
  std::array<std::uint32_t, kRows> listing_;
};

// Moves the rows whose nodes have been expanded. Returns those that their new nodes list, in `room`. It does
// not branch on a row, since no processor could predict which way it goes.
std::span<RowIndex> move_rows(const Wave& wave, const TreeScratch tree, RowIndex begin, RowIndex end,
                              RowIndex* room) {
  const DenseTable dense = wave.table.dense;
  std::size_t listed = 0;
  for (std::size_t first = begin; first < end; first += RouteBlock::kRows) {
    const std::span positions(tree.positions + first, std::min(end - first, RouteBlock::kRows));
    RouteBlock routes;
    std::array<std::uint32_t, RouteBlock::kRows> bins;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      Route route = route_at(tree.routes, positions[i]);
      routes.set(i, route);
      bins[i] = dense.column_bin(first + i, std::min(route.condition.feature, dense.features - 1));
    }
    wave.table.for_each_block_apart([&](const auto& block) {
      for (std::size_t i = 0; !block.empty() && i < positions.size(); ++i) {
        const SplitCondition condition = route_at(tree.routes, positions[i]).condition;
        if (block.routes(condition))
          bins[i] = block.routing_bin(first + i, condition, wave.level_set(tree, node_at(positions[i])));
      }
    });
    std::array<std::uint32_t, RouteBlock::kRows> lists;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      Route route = routes[i];  // GCC would keep const ones in memory, and not vectorize
      Move move = follow_route(route, positions[i], bins[i]);
      positions[i] = route.left != 0 ? position_after(move, positions[i]) : positions[i];
      lists[i] = move.listed;
    }
    for (std::size_t i = 0; i < positions.size(); ++i) {
      room[listed] = first + i;
      listed += lists[i];
    }
  }
  return {room, listed};
}

void list_rows(const TreeScratch tree, std::span<const RowIndex> rows) {
  const NodeIndex first_new = tree.state->first_new();
  const std::uint32_t new_nodes = tree.state->step.new_nodes;
  // A count per new node, and then its next place. With more nodes than rows, each row reserves its own.
  std::vector<RowIndex> places(new_nodes < rows.size() ? new_nodes : 0);
  if (!places.empty()) {
    for (const RowIndex row : rows) ++places[tree.positions[row] - first_new];
  }
  for (std::uint32_t i = 0; i < places.size(); ++i) {
    if (places[i] != 0) places[i] = reserve(tree, first_new + i, places[i]);
  }
  for (const RowIndex row : rows) {
    const NodeIndex node = tree.positions[row];
    const RowIndex place = places.empty() ? reserve(tree, node, 1) : places[node - first_new]++;
    tree.listed_rows[place] = row;
    tree.listed_pairs[place] = tree.pairs[row];
  }
}

void route_range(const Wave& wave, const TreeScratch& tree, RowIndex begin, RowIndex end) {
  std::array<RowIndex, kRowsPerChunk> room;
  vectorized([&] { list_rows(tree, move_rows(wave, tree, begin, end, room.data())); });
}

}  // namespace

void CpuBackend::plant_roots(const Wave& wave) {
  const SerialTeam team;
  for (std::uint32_t tree = 0; tree < wave.trees; ++tree)
    Frontier(team, wave, wave.tasks[tree]).plant(wave.root_of(tree));
  planned_load_ = total_load(team, wave);
}

void CpuBackend::advance_frontiers(const Wave& wave, const Load& /*last*/) {
  const SerialTeam team;
  parallel_for(wave.trees, threads_,
               [&](std::size_t tree, int) { Frontier(team, wave, wave.tasks[tree]).advance(); });
  planned_load_ = total_load(team, wave);
}

void CpuBackend::route_rows(const Wave& wave) {
  if (planned_load_.new_nodes == 0) return;
  for_ranges_of_each(wave.trees, wave.table.rows, [&](std::uint32_t tree, RowIndex begin, RowIndex end) {
    const TreeScratch& scratch = wave.tasks[tree].scratch;
    if (scratch.state->step.new_nodes > 0) route_range(wave, scratch, begin, end);
  });
}

}  // namespace shardboost::cpu

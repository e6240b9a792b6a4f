#include "run/gpu_division.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace shardboost {

std::vector<std::size_t> divide_gpus(const std::vector<GpuOffer>& offers) {
  // Those with the least choice go first.
  std::vector<std::size_t> order(offers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t rank) { return offers[rank].size(); });

  std::map<std::pair<std::string, std::ptrdiff_t>, int> takers;
  std::vector<std::size_t> taken(offers.size());
  for (const std::size_t rank : order) {
    const GpuOffer& offer = offers[rank];
    const auto takers_of = [&](std::size_t index) -> int& {
      return takers[{offer[index], std::count(offer.data(), &offer[index], offer[index])}];
    };
    for (std::size_t index = 1; index < offer.size(); ++index) {
      if (takers_of(index) < takers_of(taken[rank])) taken[rank] = index;
    }
    ++takers_of(taken[rank]);
  }
  return taken;
}

std::optional<std::pair<int, int>> find_hidden_gpu(const std::vector<GpuPlacement>& placements) {
  for (int rank = 0; rank < std::ssize(placements); ++rank) {
    for (int other = 0; other < std::ssize(placements); ++other) {
      const GpuPlacement& theirs = placements[other];
      if (theirs.host != placements[rank].host || theirs.uuid.empty()) continue;
      if (std::ranges::count(placements[rank].visible, theirs.uuid) == 0) return std::pair(rank, other);
    }
  }
  return std::nullopt;
}

}  // namespace shardboost

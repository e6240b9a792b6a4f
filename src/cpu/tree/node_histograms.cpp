#include "cpu/tree/node_histograms.hpp"

#include "cpu/tree/sparse_lists.hpp"
#include "cpu/tree/tile_lists.hpp"

namespace shardboost::cpu {

NodeHistograms::NodeHistograms() : parts_{std::make_unique<TileLists>(), std::make_unique<SparseLists>()} {}

std::size_t NodeHistograms::planned_bytes(const Capacity& capacity) const {
  std::size_t bytes = 0;
  for (const auto& part : parts_) bytes += part->planned_bytes(capacity);
  return bytes;
}

void NodeHistograms::start(const GrowingTree& tree, const CellFormat& format) {
  format_ = format;
  std::array<std::size_t, std::tuple_size_v<decltype(parts_)> + 1> starts{};
  for (std::size_t i = 0; i < parts_.size(); ++i) starts[i + 1] = starts[i] + parts_[i]->start(tree, format);
  for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i]->place(starts[i], starts.back());
  slots_ = tree.memory.histogram_bytes / starts.back();
}

double NodeHistograms::cost(std::int64_t built, std::int64_t rows) const {
  double total = 0;
  for (const auto& part : parts_) total += part->cost(built, rows);
  return total;
}

void NodeHistograms::search(const GrowingTree& tree, std::span<const NodeBuild> builds) {
  for (const auto& part : parts_) part->search(tree, format_, builds);
}

}  // namespace shardboost::cpu

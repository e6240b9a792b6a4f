#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <vector>

#include "cpu/tree/node_histograms.hpp"

namespace shardboost::cpu {

// The sparse columns' part of one tree's histograms. As in bin_list.hpp, a node lists only the cells that it
// has, and drops a column once too few of its rows have entries there. Rows are added up in a tile of all
// cells, and one visit to the parent's list then makes both children's.
class SparseLists final : public BlockLists {
 public:
  static constexpr std::size_t kTileCellBytes = sizeof(WideFormat::Cell);

  [[nodiscard]] std::size_t planned_bytes(const Capacity& capacity) const override;
  std::size_t start(const GrowingTree& tree, const CellFormat& format) override;
  [[nodiscard]] double cost(std::int64_t built, std::int64_t rows) const override;
  void search(const GrowingTree& tree, const CellFormat& format, std::span<const NodeBuild> builds) override;

 private:
  // Some rows of a build, with a tile of their own.
  struct Piece {
    std::span<const RowIndex> rows;
    bool whole = false;
  };

  template <class Format>
  class Stripe;

  template <class Format>
  void search_some(const GrowingTree& tree, const Format& format, std::span<const NodeBuild> builds);

  std::size_t cells_ = 0;
  std::size_t row_entries_ = 0;  // on average
  // The first column of each stripe, and the end. Stripes have lists of their own, so threads can share a
  // node.
  std::vector<std::uint32_t> stripes_;
  std::size_t clean_tiles_ = 0;  // the first so many are zero between uses
  std::vector<Piece> pieces_;
  std::vector<std::size_t> first_pieces_;  // by build, and the end
  std::array<std::mutex, 16> mutexes_;     // for nodes' splits
};

}  // namespace shardboost::cpu

#include <algorithm>
#include <cstring>

#include "core/build_share.hpp"
#include "cpu/cpu_backend.hpp"

namespace shardboost::cpu {
namespace {

// A tile is a thread's private histogram of narrow values, packed so that one add serves a cell: the row
// count lies in the low bits of the first word, under the gradient, and any hessian in the second.
constexpr int kCountBits = 22;
constexpr RowIndex kMostTileRows = (RowIndex{1} << kCountBits) - 1;
constexpr std::uint32_t kMostTileBins = 2048;
constexpr RowIndex kPrefetchRows = 16;

using TwoWords = std::int64_t __attribute__((vector_size(16)));

template <class Cell>
Cell pack(const Sums& sums) {
  const std::int64_t first = sums.gradient * (std::int64_t{1} << kCountBits) + 1;
  if constexpr (std::is_same_v<Cell, std::int64_t>) {
    return first;
  } else {
    return Cell{first, sums.hessian};
  }
}

template <class Cell>
Sums unpack(const Cell& cell) {
  if constexpr (std::is_same_v<Cell, std::int64_t>) {
    return {cell >> kCountBits, cell & kMostTileRows, cell & kMostTileRows};
  } else {
    return {cell[0] >> kCountBits, cell[1], cell[0] & kMostTileRows};
  }
}

template <class Bin, class Cell>
class PieceAdder {
 public:
  PieceAdder(const Wave& wave, const BuildPiece& piece, std::mutex& mutex)
      : piece_(piece),
        bins_(static_cast<const Bin*>(wave.table.bins) + wave.table.cell(0, piece.group * kGroupWidth)),
        bin_count_(wave.table.bins_in(piece.group)),
        lanes_(std::min(kGroupWidth, wave.table.features - piece.group * kGroupWidth)),
        mutex_(&mutex) {}

  void add(std::vector<std::int64_t>& tile_words) const {
    // Clearing and merging a tile only pays if its cells are hit more than once.
    if (bin_count_ > kMostTileBins || piece_.end - piece_.first < bin_count_) {
      const auto lock = lock_if_shared();
      for (RowIndex i = piece_.first; i < piece_.end; ++i) add_directly(i);
      return;
    }
    tile_words.resize(std::max(tile_words.size(), std::size_t{bin_count_} * kGroupWidth * 2));
    auto* tile = reinterpret_cast<Cell*>(tile_words.data());
    for (RowIndex first = piece_.first; first < piece_.end; first += kMostTileRows) {
      fill_tile(tile, first, std::min(piece_.end, first + kMostTileRows));
      empty_tile(tile);
    }
  }

 private:
  static constexpr std::uint32_t kPlanes = std::is_same_v<Cell, std::int64_t> ? 2 : 3;

  [[nodiscard]] std::unique_lock<std::mutex> lock_if_shared() const {
    return piece_.whole ? std::unique_lock<std::mutex>() : std::unique_lock(*mutex_);
  }

  [[nodiscard]] const Bin* bins_of(RowIndex i) const {
    return bins_ + std::size_t{piece_.rows != nullptr ? piece_.rows[i] : i} * kGroupWidth;
  }

  void add_to_histogram(std::size_t bin, std::uint32_t lane, const Sums& sums) const {
    std::int64_t* cell = piece_.histogram + bin * kPlanes * kGroupWidth + lane;
    write_cell(cell, kPlanes, read_cell(cell, kPlanes) + sums);
  }

  void add_directly(RowIndex i) const {
    if (!piece_.pairs[i].in_bag()) return;
    const Sums sums = sums_of(piece_.pairs[i]);
    const Bin* row = bins_of(i);
    for (std::uint32_t lane = 0; lane < lanes_; ++lane) add_to_histogram(row[lane], lane, sums);
  }

  void fill_tile(Cell* tile, RowIndex first, RowIndex end) const {
    const std::size_t lanes = lanes_;
    for (RowIndex i = first; i < end; ++i) {
      __builtin_prefetch(bins_of(std::min(i + kPrefetchRows, end - 1)));
      const QuantizedPair pair = piece_.pairs[i];
      if (!pair.in_bag()) continue;
      if (!pair.narrow()) {
        const auto lock = lock_if_shared();
        add_directly(i);
        continue;
      }
      const Cell packed = pack<Cell>(sums_of(pair));
      const Bin* row = bins_of(i);
#pragma GCC unroll 4
      for (std::size_t lane = 0; lane < lanes; ++lane)
        tile[row[lane] * std::size_t{kGroupWidth} + lane] += packed;
    }
  }

  void empty_tile(Cell* tile) const {
    const auto lock = lock_if_shared();
    for (std::size_t bin = 0; bin < bin_count_; ++bin) {
      for (std::uint32_t lane = 0; lane < kGroupWidth; ++lane) {
        add_to_histogram(bin, lane, unpack(tile[bin * kGroupWidth + lane]));
        tile[bin * kGroupWidth + lane] = Cell{};
      }
    }
  }

  BuildPiece piece_;
  const Bin* bins_;
  std::uint32_t bin_count_;
  std::uint32_t lanes_;
  std::mutex* mutex_;
};

template <class Bin>
void add_piece(const Wave& wave, const BuildPiece& piece, std::vector<std::int64_t>& tile,
               std::mutex& mutex) {
  if (wave.planes > kHessianPlane) return PieceAdder<Bin, TwoWords>(wave, piece, mutex).add(tile);
  PieceAdder<Bin, std::int64_t>(wave, piece, mutex).add(tile);
}

}  // namespace

void CpuBackend::build_histograms(const Wave& wave, const Load& /*load*/) {
  parallel_for(threads_, threads_, [&](std::size_t share, int worker) {
    for_each_piece(wave, share, threads_, [&](const BuildPiece& piece) {
      if (wave.table.two_byte) return add_piece<std::uint16_t>(wave, piece, tiles_[worker], merge_mutex_);
      add_piece<std::uint8_t>(wave, piece, tiles_[worker], merge_mutex_);
    });
  });
}

}  // namespace shardboost::cpu

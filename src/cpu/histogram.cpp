#include "cpu/histogram.hpp"

#include <algorithm>

#include "cpu/cpu_backend.hpp"
#include "cpu/vectorized.hpp"

namespace shardboost::cpu {
namespace {

// A tile is a thread's private histogram of narrow values, packed so that one add serves a cell: the row
// count lies in the low bits of the first word, under the gradient, and any hessian in the second.
constexpr int kCountBits = 22;
constexpr RowIndex kMostTileRows = (RowIndex{1} << kCountBits) - 1;
constexpr std::size_t kLanesAtOnce = 4;  // lanes past the last feature gather rows that nothing reads
constexpr RowIndex kPrefetchRows = 16;

template <class Bin, std::uint32_t kPlanes>
class PieceAdder {
 public:
  PieceAdder(const Wave& wave, const BuildPiece& piece, std::mutex* mutex)
      : piece_(piece),
        bins_(static_cast<const Bin*>(wave.table.dense.bins) +
              wave.table.dense.cell(0, piece.group * kGroupWidth)),
        bin_count_(wave.table.dense.bins_in(piece.group)),
        lanes_(std::min(kGroupWidth, wave.table.dense.features - piece.group * kGroupWidth)),
        mutex_(mutex) {}

  void add(std::vector<std::int64_t>& tile_words) const {
    // Emptying a tile only pays if most of its cells are hit.
    if (bin_count_ > kMostPrivateBins || piece_.end - piece_.first < bin_count_ / 2) {
      const auto lock = lock_if_shared();
      for (RowIndex i = piece_.first; i < piece_.end; ++i) {
        prefetch_after(i);
        add_directly(i);
      }
      return;
    }
    tile_words.resize(std::max(tile_words.size(), bin_count_ * kGroupWidth * kCellWords));
    for (RowIndex first = piece_.first, rows = 0; first < piece_.end; first += rows) {
      rows = std::min(piece_.end - first, kMostTileRows);
      fill_tile(reinterpret_cast<Cell*>(tile_words.data()), first, first + rows);
      vectorized([&] { empty_tile(tile_words.data()); });
    }
  }

 private:
  static constexpr std::size_t kCellWords = kPlanes - 1;
  using TwoWords [[gnu::vector_size(16)]] = std::int64_t;
  using Cell = std::conditional_t<kCellWords == 1, std::int64_t, TwoWords>;

  static Cell pack(const Sums& sums) {
    const std::int64_t first = sums.gradient * (std::int64_t{1} << kCountBits) + 1;
    if constexpr (kCellWords == 1) {
      return first;
    } else {
      return Cell{first, sums.hessian};
    }
  }

  static Sums unpack(const std::int64_t* cell) {
    const std::int64_t rows = cell[0] & kMostTileRows;
    return {cell[0] >> kCountBits, kCellWords == 1 ? rows : cell[1], rows};
  }

  [[nodiscard]] std::unique_lock<std::mutex> lock_if_shared() const {
    return piece_.whole ? std::unique_lock<std::mutex>() : std::unique_lock(*mutex_);
  }

  [[nodiscard]] const Bin* bins_of(RowIndex i) const {
    return bins_ + std::size_t{piece_.rows != nullptr ? piece_.rows[i] : i} * kGroupWidth;
  }

  [[gnu::always_inline]] void prefetch_after(RowIndex i) const {
    __builtin_prefetch(bins_of(std::min(i + kPrefetchRows, piece_.end - 1)));
  }

  static void add_to_cell(std::int64_t* histogram, std::size_t bin, std::size_t lane, const Sums& sums) {
    std::int64_t* cell = histogram + bin * kPlanes * kGroupWidth + lane;
    write_cell(cell, kPlanes, read_cell(cell, kPlanes) + sums);
  }

  void add_directly(RowIndex i) const {
    if (!piece_.pairs[i].in_bag()) return;
    const Sums sums = sums_of(piece_.pairs[i]);
    const Bin* row = bins_of(i);
    for (std::uint32_t lane = 0; lane < lanes_; ++lane) add_to_cell(piece_.histogram, row[lane], lane, sums);
  }

  void fill_tile(Cell* tile, RowIndex first, RowIndex end) const {
    const PieceAdder own = *this;  // which the stores cannot alias
    for (RowIndex i = first; i < end; ++i) {
      own.prefetch_after(i);
      const QuantizedPair pair = own.piece_.pairs[i];
      if (!pair.in_bag()) continue;
      if (!pair.narrow()) {
        const auto lock = lock_if_shared();
        add_directly(i);
        continue;
      }
      const Cell packed = pack(sums_of(pair));
      const Bin* row = own.bins_of(i);
#pragma GCC unroll 32
      for (std::size_t lane = 0; lane < kGroupWidth; ++lane) {
        if (lane % kLanesAtOnce == 0 && lane >= own.lanes_) break;
        (tile + lane)[row[lane] * std::size_t{kGroupWidth}] += packed;
      }
    }
  }

  void empty_tile(std::int64_t* __restrict tile) const {
    const auto lock = lock_if_shared();
    std::int64_t* __restrict histogram = piece_.histogram;
    for (std::size_t bin = 0, bins = bin_count_; bin < bins; ++bin) {
#pragma omp simd
      for (std::size_t lane = 0; lane < kGroupWidth; ++lane) {
        std::int64_t* cell = tile + (bin * kGroupWidth + lane) * kCellWords;
        add_to_cell(histogram, bin, lane, unpack(cell));
        cell[0] = cell[kCellWords - 1] = 0;
      }
    }
  }

  BuildPiece piece_;
  const Bin* bins_;
  std::size_t bin_count_;
  std::uint32_t lanes_;
  std::mutex* mutex_;
};

}  // namespace

void add_piece(const Wave& wave, const BuildPiece& piece, ThreadScratch& scratch, std::mutex* mutex) {
  const auto add = [&]<class Bin>(Bin) {
    if (wave.planes > kHessianPlane) return PieceAdder<Bin, 3>(wave, piece, mutex).add(scratch.tile);
    PieceAdder<Bin, 2>(wave, piece, mutex).add(scratch.tile);
  };
  wave.table.dense.two_byte ? add(std::uint16_t{}) : add(std::uint8_t{});
}

void CpuBackend::build_groups(const Wave& wave, const Load& /*load*/) {
  parallel_for(threads_, threads_, [&](std::size_t share, int worker) {
    for_each_piece(wave, share, threads_, [&](const BuildPiece& piece) {
      add_piece(wave, piece, scratch_[worker], &mutex_for(piece.histogram));
    });
  });
}

}  // namespace shardboost::cpu

#pragma once

#include "core/tree/build_share.hpp"
#include "cuda/launch.cuh"

// A block adds narrow values into a tile of 32-bit words in shared memory, laid out as the histogram is, and
// then adds the tile to the histogram. A feature's words all lie in one bank.
namespace shardboost::cuda {

inline constexpr std::uint32_t kBuildThreads = 512;
// A word is drained once it is half full, and this many more rows cannot overflow it.
inline constexpr int kHalfFull = 1 << 30;
inline constexpr RowIndex kRowsBetweenDrains = kHalfFull >> kNarrowBits;
inline constexpr float kFullWord = 0x1.ffp30F;
// If a group has more bins than the tile, its rows are read once per tileful. Past this many, adding straight
// to the histogram is quicker.
inline constexpr std::uint32_t kMostWindows = 8;

extern __shared__ int4 tile_memory[];

__device__ __forceinline__ int* tile() { return reinterpret_cast<int*>(tile_memory); }

// Whatever uses the tile leaves it so.
__device__ __forceinline__ void clear_tile(std::uint32_t bins, std::uint32_t planes) {
  for (std::uint32_t i = threadIdx.x; i < bins * planes * kGroupWidth / 4; i += blockDim.x)
    tile_memory[i] = {};
  __syncthreads();
}

template <class Bin, std::uint32_t kPlanes, bool kWindowed>
class PieceAdder {
 public:
  __device__ PieceAdder(const BinnedTable& table, const BuildPiece& piece)
      : piece_(piece),
        bins_(reinterpret_cast<const uint4*>(static_cast<const Bin*>(table.dense.bins) +
                                             table.dense.cell(0, piece.group * kGroupWidth))),
        bin_count_(table.dense.bins_in(piece.group)),
        largest_(fmaxf(kNarrowLimit, kFullWord / static_cast<float>(piece.end - piece.first))) {}

  __device__ void add(std::uint32_t tile_bins) {
    if (kWindowed && bin_count_ > kMostWindows * tile_bins) return add_without_tile();
    for (window_ = 0; window_ < bin_count_; window_ += tile_bins) {
      window_bins_ = lesser(tile_bins, bin_count_ - window_);
      fill_tile();
      empty_tile();
    }
  }

  // For a tile that holds all the bins. True if some of the sums are in the histogram instead.
  __device__ bool add_and_keep_tile() {
    window_bins_ = bin_count_;
    fill_tile();
    return __syncthreads_or(bypassed_tile_) != 0;
  }

  __device__ void empty_tile() const {
    // Where the histogram is known to hold zeros, a store spares the read that an atomic needs.
    const bool untouched = __syncthreads_or(bypassed_tile_) == 0 && piece_.whole;
    std::int64_t* histogram = piece_.histogram + window_ * kBinWords;
#pragma unroll 4
    for (std::uint32_t i = threadIdx.x; i < window_bins_ * kBinWords; i += kBuildThreads) {
      const int word = tile()[i];
      tile()[i] = 0;
      if (untouched) {
        histogram[i] = word;
      } else if (word != 0) {
        atomic_add(histogram[i], word);
      }
    }
    __syncthreads();
  }

 private:
  // A lane loads 16 bytes of a row.
  static constexpr std::uint32_t kLaneFeatures = sizeof(uint4) / sizeof(Bin);
  static constexpr std::uint32_t kWordFeatures = sizeof(std::uint32_t) / sizeof(Bin);
  static constexpr std::uint32_t kRowLanes = kGroupWidth / kLaneFeatures;
  static constexpr std::uint32_t kBlockRows = kBuildThreads / kRowLanes;
  static constexpr std::uint32_t kRowsInFlight = 4;
  static constexpr std::uint32_t kBinWords = kPlanes * kGroupWidth;

  [[nodiscard]] __device__ bool fits(QuantizedPair pair) const {
    return fmaxf(fabsf(pair.gradient), pair.hessian) <= largest_;
  }

  [[nodiscard]] __device__ RowIndex row_at(RowIndex i) const {
    return piece_.rows != nullptr ? piece_.rows[i] : i;
  }

  __device__ void fill_tile() {
    for (RowIndex first = piece_.first; first < piece_.end; first += kRowsBetweenDrains) {
      if (first != piece_.first) drain();
      add_rows(first, lesser(first + kRowsBetweenDrains, piece_.end));
    }
  }

  __device__ void add_rows(RowIndex first, RowIndex end) {
    for (RowIndex base = first + threadIdx.x / kRowLanes; base < end; base += kRowsInFlight * kBlockRows) {
      RowIndex rows[kRowsInFlight];
      QuantizedPair pairs[kRowsInFlight];
      uint4 bins[kRowsInFlight];
#pragma unroll
      for (std::uint32_t k = 0; k < kRowsInFlight; ++k) {
        const RowIndex i = base + k * kBlockRows;
        rows[k] = row_at(i < end ? i : base);
        pairs[k] = i < end ? piece_.pairs[i] : QuantizedPair{0, -1};
      }
#pragma unroll
      for (std::uint32_t k = 0; k < kRowsInFlight; ++k) {
        bins[k] = __ldg(bins_ + std::size_t{rows[k]} * kRowLanes + threadIdx.x % kRowLanes);
      }
      bool any_wide = false;
#pragma unroll
      for (std::uint32_t k = 0; k < kRowsInFlight; ++k) {
        if (pairs[k].in_bag() && fits(pairs[k])) add_to_tile(bins[k], pairs[k]);
        any_wide = any_wide || !fits(pairs[k]);
      }
      if (any_wide && window_ == 0) add_wide_rows(base, lesser(end, base + kRowsInFlight * kBlockRows));
    }
  }

  // Each of a warp's rows visits its features in another order, so that no two lanes want the same bank.
  __device__ void add_to_tile(uint4 bins, QuantizedPair pair) const {
    const std::uint32_t turn = threadIdx.x / kRowLanes % kLaneFeatures;
    if ((turn & kWordFeatures) != 0) bins = {bins.y, bins.x, bins.w, bins.z};
    if ((turn & 2 * kWordFeatures) != 0) bins = {bins.z, bins.w, bins.x, bins.y};
    const std::uint32_t byte_order = 0x3210 ^ (0x1111 * (turn % kWordFeatures) * sizeof(Bin));
    const std::uint32_t words[] = {__byte_perm(bins.x, 0, byte_order), __byte_perm(bins.y, 0, byte_order),
                                   __byte_perm(bins.z, 0, byte_order), __byte_perm(bins.w, 0, byte_order)};
    const std::uint32_t first_lane = threadIdx.x % kRowLanes * kLaneFeatures + turn;
    const int gradient = static_cast<int>(pair.gradient);
    const int hessian = static_cast<int>(pair.hessian);
#pragma unroll
    for (std::uint32_t k = 0; k < kLaneFeatures; ++k) {
      std::uint32_t bin = static_cast<Bin>(words[k / kWordFeatures] >> (k % kWordFeatures * 8 * sizeof(Bin)));
      if (kWindowed && (bin -= window_) >= window_bins_) continue;
      int* cell = tile() + bin * kBinWords + (first_lane ^ k);
      atomicAdd(cell + kGradientPlane * kGroupWidth, gradient);
      atomicAdd(cell + kRowsPlane * kGroupWidth, 1);
      if (kPlanes > kHessianPlane) atomicAdd(cell + kHessianPlane * kGroupWidth, hessian);
    }
  }

  __device__ void add_to_histogram(RowIndex i, std::uint32_t lane) {
    const std::size_t bin = reinterpret_cast<const Bin*>(bins_)[std::size_t{row_at(i)} * kGroupWidth + lane];
    add_row_to_cell(piece_.histogram + bin * kBinWords + lane, kPlanes, piece_.pairs[i], kGroupWidth);
    bypassed_tile_ = true;
  }

  __device__ void add_wide_rows(RowIndex first, RowIndex end) {
#pragma unroll 1
    for (RowIndex i = first; i < end; i += kBlockRows) {
      if (fits(piece_.pairs[i])) continue;
#pragma unroll 4
      for (std::uint32_t k = 0; k < kLaneFeatures; ++k)
        add_to_histogram(i, threadIdx.x % kRowLanes * kLaneFeatures + k);
    }
  }

  __device__ void add_without_tile() {
    for (RowIndex i = piece_.first + threadIdx.x / kGroupWidth; i < piece_.end;
         i += kBuildThreads / kGroupWidth) {
      if (piece_.pairs[i].in_bag()) add_to_histogram(i, threadIdx.x % kGroupWidth);
    }
  }

  __device__ void drain() {
    __syncthreads();
#pragma unroll 4
    for (std::uint32_t i = threadIdx.x; i < window_bins_ * kBinWords; i += kBuildThreads) {
      if (abs(tile()[i]) < kHalfFull) continue;
      atomic_add(piece_.histogram[window_ * kBinWords + i], tile()[i]);
      tile()[i] = 0;
      bypassed_tile_ = true;
    }
    __syncthreads();
  }

  const BuildPiece& piece_;
  const uint4* bins_;
  std::uint32_t bin_count_;
  float largest_;             // that may go to the tile: a short piece has room for outliers too
  std::uint32_t window_ = 0;  // the tile's first bin
  std::uint32_t window_bins_ = 0;
  bool bypassed_tile_ = false;
};

}  // namespace shardboost::cuda

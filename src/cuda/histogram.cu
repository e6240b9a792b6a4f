#include <algorithm>

#include "core/tree/build_share.hpp"
#include "cuda/launch.cuh"

// A block adds narrow values into a tile of 32-bit words in shared memory, laid out as the histogram is, and
// then adds the tile to the histogram. A feature's words all lie in one bank.
namespace shardboost::cuda {
namespace {

constexpr std::uint32_t kBuildThreads = 512;
constexpr std::uint32_t kBlocksPerProcessor = 2;
constexpr std::uint32_t kRowsInFlight = 4;
// A word is drained once it is half full, and this many more rows cannot overflow it.
constexpr int kHalfFull = 1 << 30;
constexpr RowIndex kRowsBetweenDrains = kHalfFull >> kNarrowBits;
// If a group has more bins than the tile, its rows are read once per tileful. Past this many, adding straight
// to the histogram is quicker.
constexpr std::uint32_t kMostWindows = 8;

extern __shared__ int4 tile_memory[];

template <class Bin, std::uint32_t kPlanes, bool kWindowed>
class PieceAdder {
 public:
  __device__ PieceAdder(const BinnedTable& table, const BuildPiece& piece)
      : piece_(piece),
        bins_(reinterpret_cast<const uint4*>(static_cast<const Bin*>(table.bins) +
                                             table.cell(0, piece.group * kGroupWidth))),
        bin_count_(table.bins_in(piece.group)) {}

  __device__ void add(std::uint32_t tile_bins) {
    if (kWindowed && bin_count_ > kMostWindows * tile_bins) return add_without_tile();
    for (window_ = 0; window_ < bin_count_; window_ += tile_bins) {
      window_bins_ = lesser(tile_bins, bin_count_ - window_);
      for (RowIndex first = piece_.first; first < piece_.end; first += kRowsBetweenDrains) {
        if (first != piece_.first) drain();
        add_rows(first, lesser(first + kRowsBetweenDrains, piece_.end));
      }
      empty_tile();
    }
  }

 private:
  // A lane loads 16 bytes of a row.
  static constexpr std::uint32_t kLaneFeatures = sizeof(uint4) / sizeof(Bin);
  static constexpr std::uint32_t kWordFeatures = sizeof(std::uint32_t) / sizeof(Bin);
  static constexpr std::uint32_t kRowLanes = kGroupWidth / kLaneFeatures;
  static constexpr std::uint32_t kBlockRows = kBuildThreads / kRowLanes;
  static constexpr std::uint32_t kBinWords = kPlanes * kGroupWidth;

  static __device__ int* tile() { return reinterpret_cast<int*>(tile_memory); }

  [[nodiscard]] __device__ RowIndex row_at(RowIndex i) const {
    return piece_.rows != nullptr ? piece_.rows[i] : i;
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
        if (pairs[k].in_bag() && pairs[k].narrow()) add_to_tile(bins[k], pairs[k]);
        any_wide = any_wide || !pairs[k].narrow();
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
      if (piece_.pairs[i].narrow()) continue;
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

  const BuildPiece& piece_;
  const uint4* bins_;
  std::uint32_t bin_count_;
  std::uint32_t window_ = 0;  // the tile's first bin
  std::uint32_t window_bins_ = 0;
  bool bypassed_tile_ = false;
};

template <class Bin, std::uint32_t kPlanes, bool kWindowed>
__global__ void __launch_bounds__(kBuildThreads, kBlocksPerProcessor)
    build(const Wave wave, std::uint32_t tile_bins) {
  for (std::uint32_t i = threadIdx.x; i < tile_bins * kPlanes * kGroupWidth / 4; i += kBuildThreads)
    tile_memory[i] = {};
  __syncthreads();
  follow_earlier_kernels();
  for_each_piece(wave, blockIdx.x, gridDim.x, [&](const BuildPiece& piece) {
    PieceAdder<Bin, kPlanes, kWindowed>(wave.table, piece).add(tile_bins);
  });
}

template <class Bin, std::uint32_t kPlanes>
void launch_for_planes(const Stream& stream, const Shape& shape, const Wave& wave, std::uint32_t tile_bins) {
  if (tile_bins < wave.table.most_bins)
    return launch_early<build<Bin, kPlanes, true>>(stream, shape, wave, tile_bins);
  launch_early<build<Bin, kPlanes, false>>(stream, shape, wave, tile_bins);
}

template <class Bin>
void launch_for_bins(const Stream& stream, const Shape& shape, const Wave& wave, std::uint32_t tile_bins) {
  if (wave.planes > kHessianPlane) return launch_for_planes<Bin, 3>(stream, shape, wave, tile_bins);
  launch_for_planes<Bin, 2>(stream, shape, wave, tile_bins);
}

}  // namespace

void CudaBackend::build_histograms(const Wave& wave, const Load& load) {
  constexpr std::size_t kDriverSharedBytes = 1024;  // per block
  const std::size_t bin_bytes = wave.planes * kGroupWidth * sizeof(int);
  const auto tile_bins = std::min<std::uint32_t>(wave.table.most_bins, shared_bytes_per_block_ / bin_bytes);
  const std::size_t tile_bytes = tile_bins * bin_bytes;
  const std::size_t resident = std::clamp<std::size_t>(
      shared_bytes_per_processor_ / (tile_bytes + kDriverSharedBytes), 1, kBlocksPerProcessor);
  const std::size_t worthwhile = divide_up(load.cost * wave.table.groups(), wave.limits.build_overhead);
  const Shape shape{static_cast<std::uint32_t>(std::min(processors_ * resident, worthwhile)), kBuildThreads,
                    tile_bytes};
  if (wave.table.two_byte) return launch_for_bins<std::uint16_t>(stream_, shape, wave, tile_bins);
  launch_for_bins<std::uint8_t>(stream_, shape, wave, tile_bins);
}

}  // namespace shardboost::cuda

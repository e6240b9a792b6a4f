#pragma once

#include "cuda/resident/worker.cuh"

// One column slice's histogram of one piece of rows. It is added up in a tile of 32-bit words in shared
// memory, and most are searched there. Those that outgrow 32 bits, or that several pieces share, meet in
// device memory.
namespace shardboost::cuda::resident {

inline constexpr std::uint32_t kTileCells = kMostSliceBins * kSliceColumns;
// The tile can take this many narrow values in any order. What a pass's rows leave of that goes to outliers.
inline constexpr std::uint32_t kTileBudget = (1U << (31 - kNarrowBits)) - 1;
inline constexpr RowIndex kRowsPerPass = kTileBudget / 4 * 3;
// With no more rows than this, the levels that they touch are listed, and the others are never read.
inline constexpr RowIndex kMostListingRows = 4096;

template <class Word>
struct Cell {
  Word gradient = 0;
  Word hessian = 0;
  std::uint32_t rows = 0;

  __device__ Cell operator+(const Cell& other) const {
    return {gradient + other.gradient, hessian + other.hessian, rows + other.rows};
  }
  __device__ Cell operator-(const Cell& other) const {
    return {gradient - other.gradient, hessian - other.hessian, rows - other.rows};
  }
  __device__ Cell& operator+=(const Cell& other) { return *this = *this + other; }
  [[nodiscard]] __device__ Sums sums() const { return {gradient, hessian, rows}; }
  static __device__ Cell of(const Sums& sums) {
    return {static_cast<Word>(sums.gradient), static_cast<Word>(sums.hessian),
            static_cast<std::uint32_t>(sums.rows)};
  }

  // The whole warp must call these.
  [[nodiscard]] __device__ Cell from_lane(std::uint32_t lane) const {
    return {__shfl_sync(kWholeWarp, gradient, lane), __shfl_sync(kWholeWarp, hessian, lane),
            __shfl_sync(kWholeWarp, rows, lane)};
  }
  // The sum over this lane and the lower ones of its run of `lanes` that are a multiple of `stride` away.
  [[nodiscard]] __device__ Cell running_sum(std::uint32_t stride, std::uint32_t lanes = kWarpSize) const {
    Cell sum = *this;
#pragma unroll
    for (; stride < lanes; stride *= 2) {
      const Cell lower = sum.from_lane(lane_index() - stride);
      if (lane_index() % lanes >= stride) sum += lower;
    }
    return sum;
  }
};

// A cell is four words: gradient, rows, hessian and a spare. Without hessians it is two of gradient and rows.
template <std::uint32_t kPlanes>
struct Tile {
  using Word = int;
  int4* words;

  __device__ Cell<int> operator[](std::uint32_t cell) const {
    const int4 own = words[cell];
    if (kPlanes > kHessianPlane) return {own.x, own.z, static_cast<std::uint32_t>(own.y)};
    return {own.x + own.z, own.y + own.w, static_cast<std::uint32_t>(own.y + own.w)};
  }

  __device__ void clear(std::uint32_t cells) const {
    for (std::uint32_t cell = threadIdx.x; cell < lesser(cells, kTileCells); cell += kWorkerThreads)
      words[cell] = {};
  }
};

// A slice's histogram in device memory: [plane][cell].
template <std::uint32_t kPlanes>
struct Histogram {
  using Word = std::int64_t;
  std::int64_t* words;
  std::uint32_t cells;

  __device__ Cell<Word> operator[](std::uint32_t cell) const {
    return Cell<Word>::of(read_cell(in_device_memory(words) + cell, kPlanes, cells));
  }
  __device__ void set(std::uint32_t cell, const Sums& sums) const {
    write_cell(in_device_memory(words) + cell, kPlanes, sums, cells);
  }

  __device__ void add(std::uint32_t cell, const Sums& sums) const {
    add_derivatives(cell, sums);
    atomic_add(words[kRowsPlane * cells + cell], sums.rows);
  }

  // True if it is the cell's first row.
  __device__ bool add_row(std::uint32_t cell, QuantizedPair pair) const {
    add_derivatives(cell, sums_of(pair));
    return atomicAdd(
               reinterpret_cast<unsigned long long*>(in_device_memory(words)) + kRowsPlane * cells + cell,
               1ULL) == 0;
  }

  __device__ void add_derivatives(std::uint32_t cell, const Sums& sums) const {
    atomic_add(words[kGradientPlane * cells + cell], sums.gradient);
    if (kPlanes > kHessianPlane) atomic_add(words[kHessianPlane * cells + cell], sums.hessian);
  }
};

// What a worker's threads share while they add.
struct AdderState {
  std::uint32_t outlier_costs;
  std::uint32_t listed_levels;
};

// Calls add(pair, bins_of(row)) for the rows in the bag among [first, end) of a list. While one batch is
// added, the bins of the next and the numbers of the one after are on their way.
template <class Bins, class Add>
__device__ __forceinline__ void for_each_row(const RowList& list, RowIndex first, RowIndex end, Bins bins_of,
                                             Add add) {
  constexpr std::uint32_t kInFlight = 2;
  constexpr RowIndex kBatch = kInFlight * kWorkerThreads;
  struct Loaded {
    QuantizedPair pair;
    decltype(bins_of(0U)) bins;
  };
  const auto row_at = [&](RowIndex place) { return place < end ? list.row(place) : 0; };
  const auto load = [&](RowIndex place, RowIndex row) {
    return place < end ? Loaded{list.pair(place), bins_of(row)} : Loaded{{0, -1}, {}};
  };
  RowIndex rows[kInFlight];
  Loaded next[kInFlight];
  first += threadIdx.x;
  if (first >= end) return;
#pragma unroll
  for (std::uint32_t k = 0; k < kInFlight; ++k) rows[k] = row_at(first + k * kWorkerThreads);
#pragma unroll
  for (std::uint32_t k = 0; k < kInFlight; ++k) {
    next[k] = load(first + k * kWorkerThreads, rows[k]);
    rows[k] = row_at(first + k * kWorkerThreads + kBatch);
  }
#pragma unroll 1
  for (; first < end; first += kBatch) {
    Loaded now[kInFlight];
#pragma unroll
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      now[k] = next[k];
      next[k] = load(first + k * kWorkerThreads + kBatch, rows[k]);
      rows[k] = row_at(first + k * kWorkerThreads + 2 * kBatch);
    }
#pragma unroll
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      if (now[k].pair.in_bag()) add(now[k].pair, now[k].bins);
    }
  }
}

// Whether the tile has room for a pair, in a pass of `rows`. Each outlier counts as so many narrow values.
__device__ __forceinline__ bool fits_tile(QuantizedPair pair, RowIndex rows, AdderState& state) {
  if (pair.narrow()) return true;
  const float share = fmaxf(fabsf(pair.gradient), pair.hessian) / kNarrowLimit;
  if (share >= kTileBudget) return false;
  const auto cost = static_cast<std::uint32_t>(share);  // besides the one that its row has paid
  return rows + atomicAdd(&state.outlier_costs, cost) + cost <= kTileBudget;
}

// A bin's eight cells span the 32 banks. Each lane starts with another of their words and goes through them
// in an order of its own, so no two lanes ever want one bank, whatever the rows' bins are.
template <std::uint32_t kPlanes>
__device__ __forceinline__ void add_row(const Tile<kPlanes>& tile, QuantizedPair pair, uint2 bins) {
  constexpr std::uint32_t kTurns = kPlanes > kHessianPlane ? 4 : 2;
  const std::uint32_t first_column = lane_index() % kSliceColumns;
  const std::uint32_t first_word = lane_index() / kSliceColumns;
  int values[] = {static_cast<int>(pair.gradient), 1, static_cast<int>(pair.hessian), 0};
  const auto swap_if = [&](bool needed, std::uint32_t a, std::uint32_t b) {
    const int first = values[a];
    values[a] = needed ? values[b] : first;
    values[b] = needed ? first : values[b];
  };
  swap_if((first_word & 1) != 0, 0, 1);
  if (kTurns == 4) {
    swap_if((first_word & 1) != 0, 2, 3);
    swap_if((first_word & 2) != 0, 0, 2);
    swap_if((first_word & 2) != 0, 1, 3);
  }
  const std::uint32_t order = 0x1111 * first_column;
  const std::uint32_t halves[] = {__byte_perm(bins.x, bins.y, 0x3210 ^ order),
                                  __byte_perm(bins.x, bins.y, 0x7654 ^ order)};
  const std::uint32_t first_offset = first_column * sizeof(int4) + first_word * sizeof(int);
#pragma unroll
  for (std::uint32_t k = 0; k < kSliceColumns; ++k) {
    const std::uint32_t bin = __byte_perm(halves[k / 4], 0, 0x4440 + k % 4);
    const std::uint32_t offset = bin * std::uint32_t{kSliceColumns * sizeof(int4)} + first_offset;
#pragma unroll
    for (std::uint32_t turn = 0; turn < kTurns; ++turn) {
      const std::uint32_t own = offset ^ static_cast<std::uint32_t>(k * sizeof(int4) + turn * sizeof(int));
      atomicAdd(reinterpret_cast<int*>(reinterpret_cast<char*>(tile.words) + own), values[turn]);
    }
  }
}

// Adds a pass of rows of a slice of bytes. True, in some thread, if any went to overflow() instead.
template <std::uint32_t kPlanes, class Overflow>
__device__ __forceinline__ bool add_to_tile(const ColumnSlice& slice, const RowList& list, RowIndex first,
                                            RowIndex end, const Tile<kPlanes>& tile, Overflow overflow,
                                            AdderState& state) {
  const auto* bytes = reinterpret_cast<const uint2*>(slice.bytes);
  const std::uint32_t stride = slice.stride;
  bool overflowed = false;
  for_each_row(
      list, first, end, [&](RowIndex row) { return __ldg(bytes + std::size_t{row} * stride); },
      [&](QuantizedPair pair, uint2 bins) {
        if (fits_tile(pair, end - first, state)) return add_row(tile, pair, bins);
        overflowed = true;
#pragma unroll 1
        for (std::uint32_t column = 0; column < kSliceColumns; ++column) {
          const auto bin = static_cast<std::uint8_t>(bits_as<std::uint64_t>(bins) >> (8 * column));
          overflow().add(bin * kSliceColumns + column, sums_of(pair));
        }
      });
  return overflowed;
}

template <std::uint32_t kPlanes>
__device__ __forceinline__ void flush_bytes(const Tile<kPlanes>& tile, const Histogram<kPlanes>& histogram) {
#pragma unroll 4
  for (std::uint32_t cell = threadIdx.x; cell < histogram.cells; cell += kWorkerThreads) {
    if (const Cell<int> own = tile[cell]; own.rows != 0) histogram.add(cell, own.sums());
  }
}

// For many levels the tile is a cache. A cell goes to the first level that wants it, which its spare word
// then names; the commonest levels come early, and those are the ones whose atomics would queue in device
// memory.
template <std::uint32_t kPlanes>
__device__ __forceinline__ void add_cached_levels(const BinnedTable& table, std::uint32_t column,
                                                  const RowList& list, RowIndex first, RowIndex end,
                                                  const Tile<kPlanes>& tile,
                                                  const Histogram<kPlanes>& histogram, AdderState& state) {
  for_each_row(
      list, first, end, [&](RowIndex row) -> std::uint32_t { return __ldg(&table.levels.bin(row, column)); },
      [&](QuantizedPair pair, std::uint32_t bin) {
        int4& cell = tile.words[bin % kTileCells];
        const int name = static_cast<int>(bin) + 1;
        const int holder = atomicCAS(&cell.w, 0, name);
        if ((holder != 0 && holder != name) || !fits_tile(pair, end - first, state)) {
          histogram.add(bin, sums_of(pair));
          return;
        }
        atomicAdd(&cell.x, static_cast<int>(pair.gradient));
        atomicAdd(&cell.y, 1);
        if (kPlanes > kHessianPlane) atomicAdd(&cell.z, static_cast<int>(pair.hessian));
      });
  __syncthreads();
  for (std::uint32_t cell = threadIdx.x; cell < lesser(histogram.cells, kTileCells); cell += kWorkerThreads) {
    if (const int4 own = tile.words[cell]; own.y != 0) histogram.add(own.w - 1, {own.x, own.z, own.y});
  }
}

template <std::uint32_t kPlanes>
__device__ __forceinline__ void add_and_list_levels(const BinnedTable& table, std::uint32_t column,
                                                    const RowList& list, RowIndex first, RowIndex end,
                                                    const Histogram<kPlanes>& histogram,
                                                    std::uint16_t* listed, AdderState& state) {
  for_each_row(
      list, first, end, [&](RowIndex row) -> std::uint32_t { return __ldg(&table.levels.bin(row, column)); },
      [&](QuantizedPair pair, std::uint32_t bin) {
        if (histogram.add_row(bin, pair)) listed[atomicAdd(&state.listed_levels, 1U)] = bin;
      });
}

// Keeps a node's histogram if it has a slot, and takes it from its parent's if there is a sibling.
template <std::uint32_t kPlanes, class Cells>
__device__ __forceinline__ void keep_and_subtract(const Cells& own, const Histogram<kPlanes>& kept,
                                                  const Histogram<kPlanes>& parent) {
  constexpr std::uint32_t kInFlight = 4;
  for (std::uint32_t base = threadIdx.x; base < kept.cells; base += kInFlight * kWorkerThreads) {
    Cell<typename Cells::Word> cells[kInFlight];
    Cell<std::int64_t> wholes[kInFlight];
#pragma unroll
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t cell = lesser(base + k * kWorkerThreads, kept.cells - 1);
      cells[k] = own[cell];
      if (parent.words != nullptr && base + k * kWorkerThreads < kept.cells) wholes[k] = parent[cell];
    }
#pragma unroll
    for (std::uint32_t k = 0; k < kInFlight; ++k) {
      const std::uint32_t cell = base + k * kWorkerThreads;
      if (cell >= kept.cells) break;
      if (kept.words != nullptr) kept.set(cell, cells[k].sums());
      if (parent.words != nullptr && cells[k].rows != 0) parent.set(cell, wholes[k].sums() - cells[k].sums());
    }
  }
}

}  // namespace shardboost::cuda::resident

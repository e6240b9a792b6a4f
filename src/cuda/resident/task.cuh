#pragma once

#include "cuda/resident/level.cuh"
#include "cuda/resident/split.cuh"

namespace shardboost::cuda::resident {

// One piece of a build, for one column slice: all that depends on how a slice stores its columns. The worker
// that finishes a build's last piece goes on to keep, subtract and search the slice's histograms. If there
// are two nodes to search, the worker that finished just before waits for it and takes one.
template <std::uint32_t kPlanes>
class SliceTask {
 public:
  static __device__ void run(std::uint32_t index) {
    const SliceTask task;
    const Worker& worker = task.worker_;
    const std::uint32_t piece = index / worker.slice_count;
    task.fetch(piece, (piece + 1) * worker.slice_count - 1 - index);  // the slowest kind first
    if (warp_index() == kWorkerWarps - 1)
      task.worker_.prepare_searches();  // it is the least likely to have rows
    const bool in_tile =
        worker.slice.kind == ColumnKind::many_levels ? add_many_levels(piece) : add_bytes(piece);
    if (worker.build.pieces > 1 && !task.stays_to_search()) return;
    if (worker.slice.kind != ColumnKind::numbers) {
      finish_levels(in_tile);
    } else {
      if (in_tile && worker.build.own.searched) search_tile();
#pragma unroll 1
      for (std::uint32_t turn = in_tile ? 1 : 0; turn < 2; ++turn) {
        if (worker.child(turn).searched) search_wide(turn, in_tile);
      }
    }
    if (!in_tile) task.clear_sums();
  }

 private:
  static __device__ AdderState& adder() {
    __shared__ AdderState state;
    return state;
  }

  [[nodiscard]] __device__ std::size_t accumulator() const {
    return std::size_t{worker_.first_worker} * kAccumulatorsPerWorker +
           build_.accumulator * worker_.slice_count + worker_.slice_index;
  }

  // Where the histogram goes if it cannot stay in the tile.
  [[nodiscard]] __device__ Histogram<kPlanes> sums() const {
    const std::size_t home = build_.pieces > 1 ? scratch_.workers + accumulator() : blockIdx.x;
    return {scratch_.sums + home * scratch_.slice_words, slice_.cells()};
  }

  [[nodiscard]] __device__ bool lists_levels() const {
    return slice_.kind == ColumnKind::many_levels && build_.pieces == 1 &&
           build_.end - build_.begin <= kMostListingRows;
  }

  // Calls work(list, first, end) for each pass over the piece, with a clear tile.
  template <class Work>
  __device__ void for_each_pass(std::uint32_t piece, Work work) const {
    RowIndex first = build_.begin;
    RowIndex end = build_.end;
    if (build_.pieces > 1) {
      const RowIndex piece_rows = divide_up(end - first, build_.pieces);
      first = lesser(first + (piece - build_.first_piece) * piece_rows, end);
      end = lesser(first + piece_rows, end);
    }
    while (true) {
      work(RowList(worker_.task.scratch, build_.depth), first, lesser(first + kRowsPerPass, end));
      if ((first += kRowsPerPass) >= end) return;
      tile_.clear(slice_.cells());
      if (threadIdx.x == 0) adder() = {};
      __syncthreads();
    }
  }

  // Each returns whether the whole histogram is in the tile.
  static __device__ bool add_bytes(std::uint32_t piece) {
    const SliceTask task;
    bool in_tile = task.build_.pieces == 1 && task.build_.end - task.build_.begin <= kRowsPerPass;
    task.for_each_pass(piece, [&](const RowList& list, RowIndex first, RowIndex end) {
      in_tile &= __syncthreads_or(add_to_tile(
                     task.slice_, list, first, end, task.tile_, [&] { return task.sums(); }, adder())) == 0;
      if (in_tile) return;
      flush_bytes(task.tile_, task.sums());
      __syncthreads();
    });
    return in_tile;
  }

  static __device__ __noinline__ bool add_many_levels(std::uint32_t piece) {
    const SliceTask task;
    const BinnedTable& table = task.wave_.table;
    const std::uint32_t column = table.levels.column_of[task.slice_.features[0]];
    task.for_each_pass(piece, [&](const RowList& list, RowIndex first, RowIndex end) {
      if (task.lists_levels()) {
        add_and_list_levels(table, column, list, first, end, task.sums(), in_place_of_tile<std::uint16_t>(),
                            adder());
      } else {
        add_cached_levels(table, column, list, first, end, task.tile_, task.sums(), adder());
      }
      __syncthreads();
    });
    return false;
  }

  template <class Word>
  __device__ void keep_and_search(std::uint32_t turn, Stretch<Word>& stretch) const {
    if (worker_.child(turn).keeps) {
      const Histogram<kPlanes> kept = slot_of(worker_.child(turn));
      stretch.for_each_cell([&](const Cell<Word>& own, std::uint32_t cell) { kept.set(cell, own.sums()); });
    }
    const Split own = search_numbers(worker_, turn, stretch);
    propose<kWorkerWarps>(own, own.condition.feature, turn, worker_.memory.proposals[proposal_place(turn)]);
  }

  static __device__ void search_tile() {
    const SliceTask task;
    Stretch<int> stretch{{}, task.slice_.bins};
    stretch.for_each_cell([&](Cell<int>& own, std::uint32_t cell) { own = task.tile_[cell]; });
    task.keep_and_search(0, stretch);
  }

  // In 64 bits. Each thread subtracts and keeps the cells that it searches.
  static __device__ void search_wide(std::uint32_t turn, bool in_tile) {
    using Wide = Cell<std::int64_t>;
    const SliceTask task;
    const Histogram<kPlanes> sums = task.sums();
    const Histogram<kPlanes> whole = turn == 0 ? sums : task.slot_of(task.build_.sibling);
    Stretch<std::int64_t> stretch{{}, task.slice_.bins};
    stretch.for_each_cell([&](Wide& own, std::uint32_t cell) { own = whole[cell]; });
    if (in_tile) {
      stretch.for_each_cell(
          [&](Wide& own, std::uint32_t cell) { own = own - Wide::of(task.tile_[cell].sums()); });
    } else if (turn == 1) {
      stretch.for_each_cell([&](Wide& own, std::uint32_t cell) { own = own - sums[cell]; });
    }
    task.keep_and_search(turn, stretch);
  }

  static __device__ __noinline__ void finish_levels(bool in_tile) {
    const SliceTask task;
    const Occupied listed{in_place_of_tile<std::uint16_t>(), adder().listed_levels};
    task.finish_levels(task.sums(), in_tile, task.lists_levels() ? listed : Occupied::all(task.slice_.bins));
  }

  __device__ void finish_levels(const Histogram<kPlanes>& sums, bool in_tile,
                                const Occupied& occupied) const {
    const Histogram<kPlanes> kept = slot_of(build_.own);
    const Histogram<kPlanes> sibling = slot_of(build_.sibling);
    if (kept.words != nullptr || sibling.words != nullptr) {
      in_tile ? keep_and_subtract(tile_, kept, sibling) : keep_and_subtract(sums, kept, sibling);
      __syncthreads();
    }
    if (in_tile && build_.own.searched) search_few_levels(0, tile_);
#pragma unroll 1
    for (std::uint32_t turn = in_tile ? 1 : 0; turn < 2; ++turn) {
      if (!worker_.child(turn).searched) continue;
      const Histogram<kPlanes> cells = turn == 0 ? sums : sibling;
      slice_.kind == ColumnKind::levels
          ? search_few_levels(turn, cells)
          : search_many_levels(turn, cells, turn == 0 ? occupied : Occupied::all(slice_.bins));
    }
  }

  __device__ void fetch(std::uint32_t piece, std::uint32_t slice) const {
    const Step& step = worker_.step;
    if (warp_index() == 0) {
      std::uint32_t index = piece;
      if (piece >= step.pieces) {
        index = scratch_.new_nodes - 1 - (piece - step.pieces);
      } else if (step.pieces != step.long_builds) {
        index = warp_locate(worker_.memory.first_pieces, step.long_builds, piece);
      }
      copy_together(worker_.build, in_device_memory(worker_.memory.builds)[index]);
    } else if (warp_index() == 1) {
      copy_together(worker_.slice, in_device_memory(worker_.slices)[slice], kWarpSize);
      if (lane_index() == 0) worker_.slice_index = slice, adder() = {};
    } else {
      const std::uint32_t cells = lesser<std::uint32_t>(scratch_.slice_words / kPlanes, kTileCells);
      for (std::uint32_t cell = threadIdx.x - 2 * kWarpSize; cell < cells;
           cell += kWorkerThreads - 2 * kWarpSize)
        tile_.words[cell] = {};
    }
    __syncthreads();
  }

  // It counts the pieces, and then the searches that two workers share.
  [[nodiscard]] __device__ Signal<std::uint32_t> progress() const {
    return Signal<std::uint32_t>(in_device_memory(scratch_.pieces_done)[accumulator()]);
  }

  // If so, it sees what the others have added, and its build has only the nodes that it is to search.
  [[nodiscard]] __device__ bool stays_to_search() const {
    bool stays = false;
    if (threadIdx.x == 0) {
      NodeBuild& build = worker_.build;
      const bool shares = worker_.shares_search = build.own.searched && build.sibling.searched;
      const std::uint32_t unfinished =
          build.pieces - 1 - progress().fetch_add(1, ::cuda::memory_order_acq_rel);
      stays = unfinished <= (shares ? 1 : 0);
      while (stays && unfinished != 0 && progress().load(::cuda::memory_order_acquire) < build.pieces)
        continue;
      if (shares) (unfinished != 0 ? build.sibling : build.own) = {};
    }
    return __syncthreads_or(stays) != 0;
  }

  // Leaves zeros for the next task, once nobody needs the sums.
  __device__ void clear_sums() const {
    const bool shared = build_.pieces > 1;
    const bool in_use = shared && threadIdx.x == 0 && worker_.shares_search &&
                        progress().fetch_add(1, ::cuda::memory_order_acq_rel) == build_.pieces;
    if (__syncthreads_or(in_use) != 0) return;
    if (shared && threadIdx.x == 0) progress().store(0, ::cuda::memory_order_relaxed);
    const Histogram<kPlanes> own = sums();
    const bool lists = lists_levels();
    for (std::uint32_t i = threadIdx.x; i < (lists ? adder().listed_levels : own.cells); i += kWorkerThreads)
      own.set(lists ? in_place_of_tile<std::uint16_t>()[i] : i, {});
  }

  [[nodiscard]] __device__ Histogram<kPlanes> slot_of(const Child& node) const {
    if (node.slot == kNoSlot) return {nullptr, slice_.cells()};
    return {worker_.memory.slots + node.slot * scratch_.slot_words + std::size_t{slice_.first_cell} * kPlanes,
            slice_.cells()};
  }

  [[nodiscard]] __device__ std::size_t proposal_place(std::uint32_t turn) const {
    return std::size_t{worker_.child(turn).index - worker_.step.first_new} * worker_.slice_count +
           worker_.slice_index;
  }

  // The threads that take one column call it together, and the whole worker at once.
  template <std::uint32_t kThreads, std::uint32_t kKeys, class CellAt>
  __device__ void search_levels(std::uint32_t turn, std::uint32_t column, CellAt cell_at,
                                const Occupied& occupied, LevelScratch<kKeys>& scratch) const {
    const bool usable = (worker_.usable[turn] >> column & 1) != 0;
    const LevelSearch<kThreads, kKeys, CellAt> search(worker_, turn, column, cell_at, scratch);
    const LevelChoice own = usable ? search.best(occupied) : LevelChoice{};
    const std::size_t place = proposal_place(turn);
    if (propose<kWorkerWarps>(own.split, own.tie(), turn, worker_.memory.proposals[place]))
      search.write_set(own, worker_.memory.proposed_levels + place * wave_.set_room);
    __syncthreads();
  }

  template <class Cells>
  __device__ void search_few_levels(std::uint32_t turn, const Cells cells) const {
    search_levels<kWarpSize>(
        turn, warp_index(), [=](std::uint32_t bin) { return cells[bin * kSliceColumns + warp_index()]; },
        {nullptr, slice_.bins}, reinterpret_cast<WarpLevels*>(tile_.words + kTileCells)[warp_index()]);
  }

  __device__ void search_many_levels(std::uint32_t turn, const Histogram<kPlanes> cells,
                                     const Occupied& occupied) const {
    static_assert(sizeof(WorkerLevels) <= kWorkerWarps * sizeof(WarpLevels));
    search_levels<kWorkerThreads>(
        turn, 0, [=](std::uint32_t bin) { return cells[bin]; }, occupied,
        *reinterpret_cast<WorkerLevels*>(tile_.words + kTileCells));
  }

  Worker& worker_ = this_worker();
  const Wave& wave_ = worker_.wave;
  const Scratch& scratch_ = worker_.scratch;
  const NodeBuild& build_ = worker_.build;
  const ColumnSlice& slice_ = worker_.slice;
  Tile<kPlanes> tile_{worker_memory};
};

// Each worker starts with the task of its rank, and then takes the next that is free. It asks before a short
// task, so that the answer is there in time, but only after a long one, since others may come free sooner.
template <std::uint32_t kPlanes>
__device__ __forceinline__ void run_tasks(const Worker& worker) {
  __shared__ std::uint32_t next_task[2];
  const std::uint32_t long_tasks = worker.step.pieces * worker.slice_count;
  const std::uint32_t tasks = long_tasks + worker.step.short_builds * worker.slice_count;
  for (std::uint32_t task = worker.rank(), turn = 0; task < tasks; task = next_task[turn], turn ^= 1) {
    const bool asks = threadIdx.x == kWorkerThreads - 1 && worker.team_size > 1 && tasks > worker.team_size;
    const auto ask = [&] { return atomicAdd(&in_device_memory(worker.memory.signals)->tasks_taken, 1U); };
    std::uint32_t next = asks && task >= long_tasks ? ask() : task + worker.team_size;
    SliceTask<kPlanes>::run(task);
    if (asks && task < long_tasks) next = ask();
    if (threadIdx.x == kWorkerThreads - 1) next_task[turn] = next;
    __syncthreads();
  }
}

}  // namespace shardboost::cuda::resident

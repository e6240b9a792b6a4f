#include <algorithm>

#include "cuda/post_load.cuh"
#include "cuda/resident/costs.hpp"
#include "cuda/resident/grow.cuh"
#include "cuda/resident/plan.hpp"

namespace shardboost::cuda {
namespace resident {
namespace {

// Fills the bytes of the slice that blockIdx.y names.
__device__ __forceinline__ void pack_slice(const BinnedTable& table, const ColumnSlice& slice) {
  constexpr RowIndex kInFlight = 2;
  const RowIndex rows = table.training_rows;
  std::uint64_t* bytes = in_device_memory(slice.bytes);
  const std::size_t stride = slice.stride;
  ByteColumn columns[kSliceColumns];
#pragma unroll
  for (std::uint32_t k = 0; k < kSliceColumns; ++k)
    columns[k] = ByteColumn::of(table, slice.features[slice.features[k] != kNoFeature ? k : 0],
                                slice.kind != ColumnKind::numbers);
  for (RowIndex base = blockIdx.x * kInFlight * kThreads; base < rows;
       base += gridDim.x * kInFlight * kThreads) {
    const auto row_of = [&](RowIndex i) { return base + i * kThreads + threadIdx.x; };
    std::uint32_t bins[kInFlight * kSliceColumns];
#pragma unroll
    for (RowIndex i = 0; i < kInFlight * kSliceColumns; ++i)
      bins[i] = columns[i % kSliceColumns][lesser(row_of(i / kSliceColumns), rows - 1)];
    __syncwarp();  // or the compiler uses the first bytes before it has asked for the last
#pragma unroll
    for (RowIndex i = 0; i < kInFlight; ++i) {
      std::uint64_t word = 0;
#pragma unroll
      for (std::uint32_t k = 0; k < kSliceColumns; ++k)
        word |= std::uint64_t{bins[i * kSliceColumns + k]} << k * 8;
      if (row_of(i) < rows) bytes[row_of(i) * stride] = word;
    }
  }
}

__global__ void __launch_bounds__(kThreads, 4)
    pack_table(const BinnedTable table, const ColumnSlice* slices) {
  pack_slice(table, slices[blockIdx.y]);
}

__global__ void __launch_bounds__(kWorkerThreads) choose_columns(const Wave wave, const Scratch scratch) {
  follow_earlier_kernels();
  const TreeTask& task = wave.tasks[blockIdx.x];
  if (samples_columns(task))
    choose_slices(wave.table, scratch, FeatureSample(task.features), TreeMemory(scratch.trees[blockIdx.x]));
}

// blockIdx.z is the tree.
__global__ void __launch_bounds__(kThreads, 4) gather_columns(const Wave wave, const Scratch scratch) {
  follow_earlier_kernels();
  const TreeMemory& memory = scratch.trees[blockIdx.z];
  if (!samples_columns(wave.tasks[blockIdx.z]) || blockIdx.y >= *memory.slice_count) return;
  const ColumnSlice& slice = memory.slices[blockIdx.y];
  if (slice.bytes == memory.gathered + std::size_t{blockIdx.y} * wave.table.rows)
    pack_slice(wave.table, slice);
}

template <std::uint32_t kPlanes>
__global__ void __launch_bounds__(kWorkerThreads, kWorkersPerProcessor)
    grow_trees(const Wave wave, const Scratch scratch, const Teams teams, std::uint32_t launch,
               const LoadPost post) {
  __shared__ std::uint32_t next;
  const std::uint32_t team =
      count_leading(teams.count, [&](std::uint32_t i) { return teams.ends[i] <= blockIdx.x; });
  std::uint32_t first = team == 0 ? 0 : teams.ends[team - 1];
  std::uint32_t size = teams.ends[team] - first;
  for (std::uint32_t place = team; place < wave.trees; place = next, first = blockIdx.x, size = 1) {
    join_team(wave, scratch, teams.trees[place], first, size);
    if (grow_tree<kPlanes>(launch)) post_load_if_last(WorkerThreads{}, wave, post);
    if (teams.count == wave.trees) return;
    // Every worker asks once in vain, and the last of those resets the count.
    WorkerThreads{}.once([&] {
      next = teams.count + atomicInc(scratch.trees_taken, wave.trees - teams.count + gridDim.x - 1);
    });
  }
}

// Calls use.operator()<kernel>().
template <class Use>
auto with_kernel(const Capacity& capacity, Use use) {
  if (capacity.planes > kHessianPlane) return use.template operator()<grow_trees<3>>();
  return use.template operator()<grow_trees<2>>();
}

}  // namespace
}  // namespace resident

class CudaBackend::Resident final : public ResidentGrower {
 public:
  Resident(CudaBackend& backend, const Wave& wave, std::span<const std::uint32_t> feature_bins)
      : backend_(&backend) {
    const Capacity& capacity = *wave.capacity;
    Arena arena({wave.backend_scratch, capacity.backend_bytes});
    const resident::Layout layout =
        resident::take_layout(arena, capacity, backend.resident_workers(capacity));
    scratch_ = layout.scratch;
    backend.fill(layout.zeroed.data(), layout.zeroed.size() / kWordBytes, 0);
    shardboost::upload<resident::TreeMemory>(backend, scratch_.trees, layout.trees);
    shardboost::upload<ColumnSlice>(backend, scratch_.slices,
                                    resident::place_slices(scratch_, feature_bins, capacity));
    if (const std::uint32_t slices = scratch_.first_of_kind.back(); slices != 0)
      launch<resident::pack_table>(backend.stream_, {backend.grid_for(wave.table.rows, slices)}, wave.table,
                                   scratch_.slices);
  }

  void grow(const Wave& wave, std::span<const TreeTask> tasks) override {
    using namespace resident;
    CudaBackend& backend = *backend_;
    const Capacity& capacity = *wave.capacity;
    if (std::ranges::any_of(tasks, [](const TreeTask& task) { return samples_columns(task); }))
      backend.stage("sampled columns", [&] { sample_columns(wave); });
    const Teams teams =
        form_teams(scratch_, wave.table, tasks,
                   std::min(scratch_.workers, wave.trees * useful_workers(capacity, scratch_.slice_count)));
    const Shape shape{teams.ends[teams.count - 1], kWorkerThreads, kWorkerBytes};
    backend.stage("resident trees", [&] {
      with_kernel(
          capacity, [&]<auto kernel>() {
            launch_together<kernel>(backend.stream_, shape, wave, scratch_, teams, ++launches_,
                                    backend.next_post());
          });
    });
  }

 private:
  void sample_columns(const Wave& wave) const {
    const Stream& stream = backend_->stream_;
    launch_early<resident::choose_columns>(stream, {wave.trees, resident::kWorkerThreads}, wave, scratch_);
    if (scratch_.gathered_slices == 0) return;
    const dim3 grid =
        backend_->grid_for(divide_up(wave.table.training_rows, 4U), wave.trees * scratch_.gathered_slices);
    launch_early<resident::gather_columns>(stream, {{4 * grid.x, scratch_.gathered_slices, wave.trees}}, wave,
                                           scratch_);
  }

  CudaBackend* backend_;
  resident::Scratch scratch_;
  std::uint32_t launches_ = 0;
};

std::uint32_t CudaBackend::resident_workers(const Capacity& capacity) const {
  const std::size_t bytes = resident::kWorkerBytes;
  return resident::with_kernel(
      capacity, [&]<auto kernel>() {
        cudaFuncAttributes attributes{};
        check(cudaFuncGetAttributes(&attributes, kernel), "describing a kernel");
        if (!launches_together_ || bytes + attributes.sharedSizeBytes > shared_bytes_per_block_) return 0U;
        int per_processor = 0;
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, kernel, resident::kWorkerThreads,
                                                            bytes),
              "describing a kernel");
        return std::min<std::uint32_t>(per_processor, resident::kWorkersPerProcessor) * processors_;
      });
}

std::size_t CudaBackend::scratch_bytes(const Capacity& capacity) const {
  const std::uint32_t workers = resident_workers(capacity);
  if (capacity.features != capacity.schema_features) return 0;  // it slices only features with lanes
  if (growth_ == Growth::stepwise || !resident::can_grow(capacity, workers)) return 0;
  if (growth_ == Growth::fastest && !resident::is_faster(capacity, workers)) return 0;
  Arena arena;
  resident::take_layout(arena, capacity, workers);
  return arena.used();
}

std::unique_ptr<ResidentGrower> CudaBackend::open_resident_grower(
    const Wave& wave, std::span<const std::uint32_t> feature_bins) {
  return std::make_unique<Resident>(*this, wave, feature_bins);
}

}  // namespace shardboost::cuda

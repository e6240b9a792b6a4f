#include "cuda/cuda_backend.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <utility>

#include "cuda/resident/scratch.hpp"

namespace shardboost::cuda {
namespace {

std::uint32_t attribute_of(int ordinal, cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, ordinal), "describing the GPU");
  return value;
}

}  // namespace

std::vector<const void*>& all_kernels() {
  static std::vector<const void*> kernels;
  return kernels;
}

CudaBackend::CudaBackend(Communicator& ranks, int ordinal, std::unique_ptr<DeviceCommunicator> peers,
                         const KernelChoices& choices)
    : ordinal_(ordinal),
      growth_(choices.growth),
      prefers_tiles_(choices.prefers_tiles),
      launches_together_(attribute_of(ordinal, cudaDevAttrCooperativeLaunch) != 0),
      processors_(attribute_of(ordinal, cudaDevAttrMultiProcessorCount)),
      shared_bytes_per_block_(attribute_of(ordinal, cudaDevAttrMaxSharedMemoryPerBlockOptin)),
      shared_bytes_per_processor_(attribute_of(ordinal, cudaDevAttrMaxSharedMemoryPerMultiprocessor)),
      planned_trees_(allocate_on_device<std::uint32_t>(1)),
      mergers_(allocate_on_device<SplitMerger>(2 * std::size_t{few_searches()})),
      rows_by_share_(allocate_on_device<RowIndex>(tile_blocks())),
      posted_(allocate_pinned<PostedLoad>(1)),
      stream_(ranks, std::move(peers)) {
  *posted_ = {};
  check(cudaMemsetAsync(planned_trees_.get(), 0, sizeof(std::uint32_t), stream_.handle()), "clearing memory");
  load_kernels();
  clear(*this, mergers_.get(), 2 * std::size_t{few_searches()});
  check(cudaMemsetAsync(rows_by_share_.get(), 0, tile_blocks() * sizeof(RowIndex), stream_.handle()),
        "clearing memory");
  load_sort_kernels();
  if (choices.shared_memory_cap != 0) {
    shared_bytes_per_block_ = std::min(shared_bytes_per_block_, choices.shared_memory_cap);
  } else {
    clusters_ = count_clusters();
  }
}

// The driver loads a kernel at its first launch, and may take memory for it. That must not wait for a trial.
void CudaBackend::load_kernels() {
  for (const void* kernel : all_kernels()) {
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "loading kernels");
    stream_.allow_early_launches(attributes.ptxVersion >= 90);  // the code may be older than the GPU
    const auto most = static_cast<int>(shared_bytes_per_block_ - attributes.sharedSizeBytes);
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most), "loading kernels");
  }
}

BackendTraits CudaBackend::traits(std::size_t /*histogram_words_per_group*/) const {
  return {.row_groups_to_fill = std::int64_t{processors_} << 18,
          .histogram_bytes = std::size_t{4} << 30,
          .small_rows = kSmallRows,
          .searches_before_small_nodes = 4 * processors_,
          .build_overhead = 1024,
          .most_trees = resident::kMostTrees};
}

std::size_t CudaBackend::free_bytes() const {
  constexpr std::size_t kLeftForDriver = std::size_t{128} << 20;
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "asking for free memory");
  return free - std::min(free, kLeftForDriver);
}

DeviceMemory CudaBackend::allocate_uncounted(std::size_t bytes) {
  return {allocate_on_device<std::byte>(bytes).release(),
          [](std::byte* memory) { Free<cudaFree>()(memory); }};
}

void CudaBackend::copy(void* to, const void* from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream_.handle()), "copying");
}

void CudaBackend::mark_stage(const char* name) {
  if (name != nullptr) {
    nvtxRangePushA(name);
  } else {
    nvtxRangePop();
  }
}

dim3 CudaBackend::grid_for(std::size_t count, std::uint32_t lists) const {
  constexpr std::uint32_t kBlocksPerProcessor = 16;
  const std::size_t most = divide_up(processors_ * kBlocksPerProcessor, lists);
  return {static_cast<std::uint32_t>(std::min(divide_up<std::size_t>(count, kThreads), most)), lists};
}

}  // namespace shardboost::cuda

#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/backend.hpp"
#include "core/communicator.hpp"

namespace shardboost {

struct Gpu {
  int ordinal = 0;
  std::string name;
  std::string uuid;
  std::size_t total_bytes = 0;
};

struct GpuSurvey {
  std::vector<Gpu> usable;
  std::vector<std::string> notes;  // why there is none, or why one was passed over
  std::string driver{};            // such as "CUDA 13.0"; empty if there is none
};

GpuSurvey survey_gpus();

// Makes it the calling thread's GPU, as NCCL needs before it starts.
void select_gpu(int ordinal);

// Selects the GPU first.
std::unique_ptr<WarmUpBuffer> make_warm_up_buffer(int ordinal);

enum class Growth : std::uint8_t { fastest, stepwise, resident };

// For tests and benchmarks. None of it changes a result.
struct KernelChoices {
  std::size_t shared_memory_cap = 0;  // in bytes per block, to work as an older GPU would
  Growth growth = Growth::fastest;    // trees that the resident kernel cannot grow go step by step anyway
  bool prefers_tiles = false;         // steps search histograms in their tiles even where that is slower
};

// Without `peers`, sums over several ranks pass through the host.
std::unique_ptr<Backend> make_cuda_backend(Communicator& ranks, int ordinal,
                                           std::unique_ptr<DeviceCommunicator> peers,
                                           const KernelChoices& choices = {});

// The driver's count, for the calling thread's GPU.
std::size_t used_gpu_bytes();

}  // namespace shardboost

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

// Without `peers`, sums over several ranks pass through the host. A `shared_memory_cap`, in bytes per block,
// makes the kernels work as they would on a smaller GPU.
std::unique_ptr<Backend> make_cuda_backend(Communicator& ranks, int ordinal,
                                           std::unique_ptr<DeviceCommunicator> peers,
                                           std::size_t shared_memory_cap = 0);

// The driver's count, for the calling thread's GPU.
std::size_t used_gpu_bytes();

}  // namespace shardboost

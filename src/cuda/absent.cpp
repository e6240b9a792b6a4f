// Stands in for the CUDA backend in a build without nvcc.
#include "cuda/devices.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr const char* kNoCuda = "this build has no CUDA support: install nvcc 12 or later and build again";

}  // namespace

GpuSurvey survey_gpus() { return {{}, {kNoCuda}}; }

void select_gpu(int /*ordinal*/) { throw InputError(kNoCuda); }

std::unique_ptr<Backend> make_cuda_backend(Communicator& /*ranks*/, int /*ordinal*/,
                                           std::unique_ptr<DeviceCommunicator> /*peers*/,
                                           std::size_t /*shared_memory_cap*/) {
  throw InputError(kNoCuda);
}

std::size_t used_gpu_bytes() { throw InputError(kNoCuda); }

}  // namespace shardboost

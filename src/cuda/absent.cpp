// Stands in for the CUDA backend in a build without nvcc.
#include "cuda/device_array.hpp"
#include "cuda/devices.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace {

constexpr const char* kNoCuda = "this build has no CUDA support: install nvcc 12 or later and build again";

}  // namespace

GpuSurvey survey_gpus() { return {{}, {kNoCuda}}; }

void select_gpu(int /*ordinal*/) { throw InputError(kNoCuda); }

std::unique_ptr<WarmUpBuffer> make_warm_up_buffer(int /*ordinal*/) { throw InputError(kNoCuda); }

std::unique_ptr<Backend> make_cuda_backend(Communicator& /*ranks*/, int /*ordinal*/,
                                           std::unique_ptr<DeviceCommunicator> /*peers*/,
                                           const KernelChoices& /*choices*/) {
  throw InputError(kNoCuda);
}

std::size_t used_gpu_bytes() { throw InputError(kNoCuda); }

void wait_for_gpu() { throw InputError(kNoCuda); }

std::vector<double> download_rows(const MatrixView& /*matrix*/, std::span<const std::uint32_t> /*rows*/) {
  throw InputError(kNoCuda);
}

std::vector<std::uint32_t> find_rows_beyond(const MatrixView& /*matrix*/, const KnownValues& /*known*/) {
  throw InputError(kNoCuda);
}

void start_margins_on_gpu(double* /*margins*/, std::size_t /*rows*/, std::span<const double> /*base*/,
                          bool /*has_offsets*/) {
  throw InputError(kNoCuda);
}

void margins_to_values_on_gpu(Objective /*objective*/, double* /*margins*/, std::size_t /*rows*/,
                              std::size_t /*outputs*/) {
  throw InputError(kNoCuda);
}

}  // namespace shardboost

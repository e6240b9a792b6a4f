#include "cuda/devices.hpp"

#include <fmt/core.h>

#include <utility>

#include "cuda/architectures.hpp"
#include "cuda/cuda_backend.hpp"

namespace shardboost {
namespace {

constexpr int kOldestCapability = CUDART_VERSION >= 13000 ? 75 : 60;

// Empty if nothing speaks against it. This starts no context, which would take memory on every GPU.
std::string objection_to(const cudaDeviceProp& gpu, int ordinal) {
  const int capability = gpu.major * 10 + gpu.minor;
  if (capability < kOldestCapability) {
    return fmt::format("it is sm_{}, and this build needs sm_{} (a build with CUDA 12 reaches sm_60)",
                       capability, kOldestCapability);
  }
  if (!has_kernels_for(SHARDBOOST_ARCHITECTURES, capability)) {
    return fmt::format("it is sm_{}, and this build has kernels only for {}; build with -DSHARDBOOST_GPU=all",
                       capability, SHARDBOOST_ARCHITECTURES);
  }
  int mode = cudaComputeModeDefault;
  cuda::check(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, ordinal), "describing the GPU");
  return mode == cudaComputeModeProhibited ? "its compute mode is 'prohibited'" : "";
}

std::string driver_text() {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  return driver == 0 ? "" : fmt::format("CUDA {}.{}", driver / 1000, driver % 1000 / 10);
}

std::string explain(cudaError_t status) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  if (status != cudaErrorInsufficientDriver) return cudaGetErrorString(status);
  return fmt::format("the NVIDIA driver supports CUDA {}, and this build needs {}", driver / 1000,
                     CUDART_VERSION / 1000);
}

// It lives within its communicator's turn, on a thread that is not a rank's, so it waits for no turn itself.
class DeviceWarmUpBuffer final : public WarmUpBuffer {
 public:
  DeviceWarmUpBuffer() {
    void* memory = nullptr;
    cuda::check(cudaMalloc(&memory, kWords * kWordBytes), "allocating device memory");
    words_.reset(static_cast<std::int64_t*>(memory));
    cuda::check(cudaMemsetAsync(memory, 0, kWords * kWordBytes, stream_.get()), "clearing memory");
  }

  [[nodiscard]] std::span<std::int64_t> words() const override { return {words_.get(), kWords}; }
  [[nodiscard]] void* stream() const override { return stream_.get(); }
  [[nodiscard]] bool is_idle() const override { return cuda::is_done(cudaStreamQuery(stream_.get())); }

 private:
  static constexpr std::size_t kWords = std::size_t{1} << 22;

  cuda::StreamHandle stream_ = cuda::make_stream();
  std::unique_ptr<std::int64_t, cuda::Release<cudaFree>> words_;
};

}  // namespace

GpuSurvey survey_gpus() {
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    cudaGetLastError();
    return {{}, {explain(status)}, driver_text()};
  }
  GpuSurvey survey{{}, {}, driver_text()};
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    cudaDeviceProp gpu{};
    cuda::check(cudaGetDeviceProperties(&gpu, ordinal), "describing the GPU");
    if (const std::string objection = objection_to(gpu, ordinal); !objection.empty()) {
      survey.notes.push_back(fmt::format("cuda:{} ({}) is passed over: {}", ordinal, gpu.name, objection));
      continue;
    }
    std::string uuid;
    for (const char byte : gpu.uuid.bytes) uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    survey.usable.push_back({ordinal, gpu.name, uuid, gpu.totalGlobalMem});
  }
  return survey;
}

void select_gpu(int ordinal) { cuda::check(cudaSetDevice(ordinal), "opening the GPU"); }

std::unique_ptr<WarmUpBuffer> make_warm_up_buffer(int ordinal) {
  select_gpu(ordinal);
  return std::make_unique<DeviceWarmUpBuffer>();
}

std::unique_ptr<Backend> make_cuda_backend(Communicator& ranks, int ordinal,
                                           std::unique_ptr<DeviceCommunicator> peers,
                                           const KernelChoices& choices) {
  const BetweenCollectives loading_kernels;
  select_gpu(ordinal);
  return std::make_unique<cuda::CudaBackend>(ranks, ordinal, std::move(peers), choices);
}

std::size_t used_gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  cuda::check(cudaMemGetInfo(&free, &total), "asking for free memory");
  return total - free;
}

}  // namespace shardboost

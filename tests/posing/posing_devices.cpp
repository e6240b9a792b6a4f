// Presents the first GPU as several, and ends the process when memory, a stream or an event is used under
// another device than its own. Without SHARDBOOST_TEST_DEVICES, the number of devices, every call passes
// through. With SHARDBOOST_TEST_FOREIGN_MEMORY, another library's memory counts as the last device's.
//
// SHARDBOOST_TEST_FAILURE="D N" makes the Nth launch on device D fail.

#include <cuda_runtime_api.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <sstream>
#include <string>

extern "C" {
cudaError_t __real___cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, std::size_t, cudaStream_t);
decltype(cudaGetDeviceCount) __real_cudaGetDeviceCount;
decltype(cudaSetDevice) __real_cudaSetDevice;
decltype(cudaGetDeviceProperties) __real_cudaGetDeviceProperties;
decltype(cudaDeviceGetAttribute) __real_cudaDeviceGetAttribute;
decltype(cudaMalloc) __real_cudaMalloc;
decltype(cudaFree) __real_cudaFree;
decltype(cudaMemcpy) __real_cudaMemcpy;
decltype(cudaMemcpyAsync) __real_cudaMemcpyAsync;
decltype(cudaMemsetAsync) __real_cudaMemsetAsync;
decltype(cudaStreamCreateWithPriority) __real_cudaStreamCreateWithPriority;
decltype(cudaStreamDestroy) __real_cudaStreamDestroy;
decltype(cudaEventDestroy) __real_cudaEventDestroy;
decltype(cudaStreamQuery) __real_cudaStreamQuery;
decltype(cudaEventCreateWithFlags) __real_cudaEventCreateWithFlags;
decltype(cudaEventRecord) __real_cudaEventRecord;
decltype(cudaStreamWaitEvent) __real_cudaStreamWaitEvent;
decltype(cudaLaunchKernelExC) __real_cudaLaunchKernelExC;
}

namespace {

class Posing {
 public:
  int devices = 0;

  Posing() {
    std::istringstream(setting("SHARDBOOST_TEST_DEVICES")) >> devices;
    std::istringstream(setting("SHARDBOOST_TEST_FAILURE")) >> failing_device_ >> failing_launch_;
  }

  [[nodiscard]] int real(int device) const { return device < devices ? 0 : device; }

  // A handle counts as one byte.
  void note(const void* first, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (devices > 0) owned_[static_cast<const char*>(first)] = {bytes, current};
  }

  void forget(const void* first) {
    const std::lock_guard lock(mutex_);
    owned_.erase(static_cast<const char*>(first));
  }

  void check(const void* address, const char* call, bool may_be_a_count = false,
             const std::string& place = {}) {
    if (devices == 0) return;
    const int owner = owner_of(static_cast<const char*>(address), may_be_a_count);
    if (owner < 0 || owner == current) return;
    std::fprintf(stderr, "wrong device: %s under cuda:%d uses %p of cuda:%d%s\n", call, current, address,
                 owner, place.c_str());
    std::abort();
  }

  // Any word of a kernel's arguments may be a pointer. False if the launch is to fail.
  bool check_launch(const void* kernel, void** arguments, cudaStream_t stream, bool can_fail) {
    if (devices == 0) return true;
    check(stream, "a launch");
    std::size_t offset = 0;
    std::size_t bytes = 0;
    std::size_t index = 0;
    for (; cudaFuncGetParamInfo(kernel, index, &offset, &bytes) == cudaSuccess; ++index) {
      for (std::size_t at = 0; at + sizeof(void*) <= bytes; at += sizeof(void*)) {
        const void* word = nullptr;
        std::memcpy(&word, static_cast<const char*>(arguments[index]) + at, sizeof word);
        check(word, "a kernel", bytes > sizeof word && looks_like_a_count(word),
              ", at byte " + std::to_string(at) + " of argument " + std::to_string(index));
      }
    }
    cudaGetLastError();  // of asking for one argument too many
    if (index == 0) {
      std::fprintf(stderr, "wrong device: a kernel's arguments cannot be checked\n");
      std::abort();
    }
    return !can_fail || current != failing_device_ || ++launches_ != failing_launch_;
  }

  static inline thread_local int current = 0;

 private:
  struct Owned {
    std::size_t bytes;
    int device;
  };

  // In a structure, the padding after a 32-bit member may hold the upper half of some earlier pointer.
  static bool looks_like_a_count(const void* word) {
    constexpr std::uint32_t kLargestUsualCount = 1U << 24;
    const auto low = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(word));
    return low < kLargestUsualCount || low % sizeof(void*) != 0;
  }

  static const char* setting(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
  }

  // -1 for anything that no device owns.
  int owner_of(const char* address, bool may_be_a_count) {
    constexpr std::uintptr_t kLowestDeviceAddress = std::uintptr_t{1} << 32;
    const std::lock_guard lock(mutex_);
    if (auto after = owned_.upper_bound(address); after != owned_.begin()) {
      const auto& [first, owned] = *--after;
      if (address < first + owned.bytes) return may_be_a_count ? -1 : owned.device;
    }
    if (!has_foreign_memory_ || reinterpret_cast<std::uintptr_t>(address) < kLowestDeviceAddress) return -1;
    cudaPointerAttributes attributes{};
    const bool is_known = cudaPointerGetAttributes(&attributes, address) == cudaSuccess;
    return is_known && attributes.type == cudaMemoryTypeDevice ? devices - 1 : -1;
  }

  const bool has_foreign_memory_ = *setting("SHARDBOOST_TEST_FOREIGN_MEMORY") != '\0';
  int failing_device_ = -1;
  std::int64_t failing_launch_ = 0;
  std::atomic<std::int64_t> launches_ = 0;
  std::mutex mutex_;
  std::map<const char*, Owned> owned_;
};

Posing& posing() {
  static auto* const state = new Posing;  // memory is still freed as the process ends
  return *state;
}

}  // namespace

extern "C" {

cudaError_t __wrap_cudaGetDeviceCount(int* count) {
  const cudaError_t status = __real_cudaGetDeviceCount(count);
  if (status == cudaSuccess && posing().devices > 0) *count = posing().devices;
  return status;
}

cudaError_t __wrap_cudaSetDevice(int device) {
  Posing::current = device;
  return __real_cudaSetDevice(posing().real(device));
}

cudaError_t __wrap_cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  const cudaError_t status = __real_cudaGetDeviceProperties(properties, posing().real(device));
  if (posing().devices > 0) properties->uuid.bytes[0] = static_cast<char>(device);
  return status;
}

cudaError_t __wrap_cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return __real_cudaDeviceGetAttribute(value, attribute, posing().real(device));
}

cudaError_t __wrap_cudaMalloc(void** memory, std::size_t bytes) {
  const cudaError_t status = __real_cudaMalloc(memory, bytes);
  if (status == cudaSuccess && bytes > 0) posing().note(*memory, bytes);
  return status;
}

cudaError_t __wrap_cudaFree(void* memory) {
  posing().check(memory, "cudaFree");
  posing().forget(memory);
  return __real_cudaFree(memory);
}

cudaError_t __wrap_cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  for (const void* used : {static_cast<const void*>(to), from}) posing().check(used, "cudaMemcpy");
  return __real_cudaMemcpy(to, from, bytes, kind);
}

cudaError_t __wrap_cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  posing().check(stream, "cudaMemcpyAsync");
  for (const void* used : {static_cast<const void*>(to), from}) {
    if (bytes > 0) posing().check(used, "cudaMemcpyAsync");
  }
  return __real_cudaMemcpyAsync(to, from, bytes, kind, stream);
}

cudaError_t __wrap_cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  posing().check(stream, "cudaMemsetAsync");
  if (bytes > 0) posing().check(to, "cudaMemsetAsync");
  return __real_cudaMemsetAsync(to, value, bytes, stream);
}

cudaError_t __wrap_cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority) {
  const cudaError_t status = __real_cudaStreamCreateWithPriority(stream, flags, priority);
  if (status == cudaSuccess) posing().note(*stream, 1);
  return status;
}

cudaError_t __wrap_cudaStreamDestroy(cudaStream_t stream) {
  posing().forget(stream);
  return __real_cudaStreamDestroy(stream);
}

cudaError_t __wrap_cudaStreamQuery(cudaStream_t stream) {
  posing().check(stream, "cudaStreamQuery");
  return __real_cudaStreamQuery(stream);
}

cudaError_t __wrap_cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  const cudaError_t status = __real_cudaEventCreateWithFlags(event, flags);
  if (status == cudaSuccess) posing().note(*event, 1);
  return status;
}

cudaError_t __wrap_cudaEventDestroy(cudaEvent_t event) {
  posing().forget(event);
  return __real_cudaEventDestroy(event);
}

cudaError_t __wrap_cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  posing().check(event, "cudaEventRecord");
  posing().check(stream, "cudaEventRecord");
  return __real_cudaEventRecord(event, stream);
}

cudaError_t __wrap_cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  posing().check(stream, "cudaStreamWaitEvent");
  return __real_cudaStreamWaitEvent(stream, event, flags);
}

cudaError_t __wrap_cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel,
                                       void** arguments) {
  if (!posing().check_launch(kernel, arguments, config->stream, true)) return cudaErrorLaunchFailure;
  return __real_cudaLaunchKernelExC(config, kernel, arguments);
}

// What <<<>>> calls. Its result is dropped, so it cannot be made to fail.
cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t kernel, dim3 blocks, dim3 threads, void** arguments,
                                      std::size_t shared_bytes, cudaStream_t stream) {
  posing().check_launch(kernel, arguments, stream, false);
  return __real___cudaLaunchKernel(kernel, blocks, threads, arguments, shared_bytes, stream);
}
}

#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <type_traits>

// Owners for the CUDA runtime's handles.
namespace shardboost::cuda {

// Throws if `status` is an error.
void check(cudaError_t status, const char* doing);

template <auto release>
struct Release {
  template <class Handle>
  void operator()(Handle handle) const {
    release(handle);
  }
};

using StreamHandle = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Release<cudaStreamDestroy>>;
using EventHandle = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Release<cudaEventDestroy>>;
template <class T>
using DeviceBuffer = std::unique_ptr<T, Release<cudaFree>>;
template <class T>
using PinnedBuffer = std::unique_ptr<T, Release<cudaFreeHost>>;

template <class T>
DeviceBuffer<T> allocate_on_device(std::size_t count) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "allocating device memory");
  return DeviceBuffer<T>(static_cast<T*>(memory));
}

// Kernels can reach it through the same pointer.
template <class T>
PinnedBuffer<T> allocate_pinned(std::size_t count) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped), "pinning host memory");
  return PinnedBuffer<T>(static_cast<T*>(memory));
}

}  // namespace shardboost::cuda

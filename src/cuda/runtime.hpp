#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <type_traits>

#include "core/gpu_turns.hpp"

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

// Taking and freeing memory can wait for the whole device.
template <auto release>
struct Free {
  void operator()(void* memory) const {
    const BetweenCollectives freeing;
    release(memory);
  }
};

using StreamHandle = std::unique_ptr<std::remove_pointer_t<cudaStream_t>, Release<cudaStreamDestroy>>;
using EventHandle = std::unique_ptr<std::remove_pointer_t<cudaEvent_t>, Release<cudaEventDestroy>>;
template <class T>
using DeviceBuffer = std::unique_ptr<T, Free<cudaFree>>;
template <class T>
using PinnedBuffer = std::unique_ptr<T, Free<cudaFreeHost>>;

// It does not wait for the default stream. A lower priority goes first.
StreamHandle make_stream(int priority = 0);
// Of a stream or an event. Throws if its work has failed.
bool is_done(cudaError_t query);

template <class T>
DeviceBuffer<T> allocate_on_device(std::size_t count) {
  const BetweenCollectives allocating;
  void* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)), "allocating device memory");
  return DeviceBuffer<T>(static_cast<T*>(memory));
}

// Kernels can reach it through the same pointer.
template <class T>
PinnedBuffer<T> allocate_pinned(std::size_t count) {
  const BetweenCollectives allocating;
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, count * sizeof(T), cudaHostAllocMapped), "pinning host memory");
  return PinnedBuffer<T>(static_cast<T*>(memory));
}

}  // namespace shardboost::cuda

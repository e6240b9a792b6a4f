#include <cuda.h>

#include <algorithm>

#include "cuda/cuda_backend.hpp"

// One range of addresses whose start is the device's memory and whose rest is the host's, so that no kernel
// needs to know where a row is. Kernels read the rest across the bus, and so fetch only the rows that a step
// needs, while other warps compute.
namespace shardboost::cuda {
namespace {

// The driver is not linked, so that the program starts without one.
template <class Function>
Function* find_in_driver(const char* name) {
  constexpr unsigned kFirstWithHostLocations = 12020;
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, kFirstWithHostLocations, cudaEnableDefault, nullptr);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  cudaGetLastError();
  return reinterpret_cast<Function*>(function);
}

#define SHARDBOOST_FROM_DRIVER(name) find_in_driver<decltype(name)>(#name)

// Null if the driver cannot map the host's memory this way.
std::shared_ptr<std::byte> map_divided([[maybe_unused]] int ordinal, [[maybe_unused]] std::size_t bytes,
                                       [[maybe_unused]] std::size_t kept_bytes) {
#if CUDA_VERSION >= 12020
  auto* const reserve = SHARDBOOST_FROM_DRIVER(cuMemAddressReserve);
  auto* const free = SHARDBOOST_FROM_DRIVER(cuMemAddressFree);
  auto* const create = SHARDBOOST_FROM_DRIVER(cuMemCreate);
  auto* const release = SHARDBOOST_FROM_DRIVER(cuMemRelease);
  auto* const map = SHARDBOOST_FROM_DRIVER(cuMemMap);
  auto* const unmap = SHARDBOOST_FROM_DRIVER(cuMemUnmap);
  auto* const allow = SHARDBOOST_FROM_DRIVER(cuMemSetAccess);
  bytes = divide_up(bytes, kKeptUnit) * kKeptUnit;
  CUdeviceptr start = 0;
  if (allow == nullptr || reserve(&start, bytes, 0, 0, 0) != CUDA_SUCCESS) return nullptr;
  const auto mapped = std::make_shared<std::size_t>(0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers
  std::shared_ptr<std::byte> memory(reinterpret_cast<std::byte*>(start), [=](std::byte*) {
    const BetweenCollectives freeing;
    cudaDeviceSynchronize();  // as cudaFree() would
    if (*mapped != 0) unmap(start, *mapped);
    free(start, bytes);
  });
  const auto extend = [&](CUmemLocation location, std::size_t length) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = location;
    CUmemGenericAllocationHandle handle = 0;
    if (create(&handle, length, &properties, 0) != CUDA_SUCCESS) return false;
    const bool is_mapped = map(start + *mapped, length, 0, handle, 0) == CUDA_SUCCESS;
    release(handle);  // the mapping holds it from here on
    *mapped += is_mapped ? length : 0;
    return is_mapped;
  };
  int nearest_node = 0;
  cudaDeviceGetAttribute(&nearest_node, cudaDevAttrHostNumaId, ordinal);
  cudaGetLastError();
  const CUmemAccessDesc access{{CU_MEM_LOCATION_TYPE_DEVICE, ordinal}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  if (extend(access.location, kept_bytes) &&
      extend({CU_MEM_LOCATION_TYPE_HOST_NUMA, std::max(nearest_node, 0)}, bytes - kept_bytes) &&
      allow(start, bytes, &access, 1) == CUDA_SUCCESS)
    return memory;
#endif
  return nullptr;
}

#undef SHARDBOOST_FROM_DRIVER

}  // namespace

std::shared_ptr<std::byte> CudaBackend::allocate_outside(std::size_t bytes, std::size_t kept_bytes) {
  const BetweenCollectives allocating;
  std::shared_ptr<std::byte> memory = kept_bytes != 0 ? map_divided(ordinal_, bytes, kept_bytes) : nullptr;
  return memory ? memory : allocate_pinned<std::byte>(bytes);
}

}  // namespace shardboost::cuda

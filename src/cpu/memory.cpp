#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>

#include "core/memory/host_room.hpp"
#include "core/params/wording.hpp"
#include "cpu/backend.hpp"
#include "cpu/cpu_backend.hpp"
#include "cpu/vectorized.hpp"
#include "shardboost/error.hpp"

namespace shardboost {
namespace cpu {

#ifdef __x86_64__
int vector_bits() {
  static const int bits = [] {
    const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
    const bool avx512 = avx2 && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512vl");
    const int widest = avx512 ? 512 : (avx2 ? 256 : 128);
    const char* limit = std::getenv("SHARDBOOST_VECTOR_BITS");
    return limit != nullptr ? std::min(widest, std::atoi(limit)) : widest;
  }();
  return bits;
}
#endif

CpuBackend::CpuBackend(Communicator& ranks, int threads)
    : ranks_(&ranks),
      threads_(std::max(threads, 1)),
      scratch_(threads_),
      workers_(threads_),
      growers_(threads_) {}

BackendTraits CpuBackend::traits(std::size_t histogram_words_per_group) const {
  // Below this, adding a node's rows in the cache is faster than subtracting histograms in memory.
  const std::size_t small_rows = std::min<std::size_t>(histogram_words_per_group / 8, 4096);
  // Threads wait for each other at the end of a wave, which matters less the more trees each has had.
  return {.row_groups_to_fill = std::int64_t{threads_} * std::min(threads_, 4) << 16,
          .histogram_bytes = std::size_t{1} << 30,
          .small_rows = static_cast<std::uint32_t>(small_rows),
          .build_overhead = 512,
          .sparse_costs = {.entry = 8, .row = 64},
          .is_host = true};
}

std::size_t CpuBackend::free_bytes() const { return available_host_bytes(); }

DeviceMemory CpuBackend::allocate_uncounted(std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  bytes = divide_up(bytes, kHugePage) * kHugePage;
  void* block = std::aligned_alloc(kHugePage, bytes);
  if (block == nullptr) throw std::bad_alloc();
  madvise(block, bytes, MADV_HUGEPAGE);  // only advice: gathering rows misses the TLB less
  return {static_cast<std::byte*>(block), [](std::byte* memory) { std::free(memory); }};
}

// The kernel pages a mapped file in and out as memory allows.
std::shared_ptr<std::byte> CpuBackend::allocate_outside(std::size_t bytes, std::size_t kept_bytes) {
  const char* chosen = std::getenv("TMPDIR");
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string path = folder + "/shardboost-XXXXXX";
  const int file = mkostemp(path.data(), O_CLOEXEC);
  int error = file < 0 || unlink(path.c_str()) != 0 ? errno
                                                    : posix_fallocate(file, static_cast<off_t>(kept_bytes),
                                                                      static_cast<off_t>(bytes - kept_bytes));
  void* mapped = error == 0 ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
  if (mapped == MAP_FAILED && error == 0) error = errno;
  if (file >= 0) close(file);
  if (error != 0) {
    throw InputError(
        fmt::format("{}: no room for a table of {} bytes that exceeds {} ({}); set TMPDIR to another folder",
                    folder, bytes, option_name("memory"), std::strerror(error)));
  }
  std::shared_ptr<std::byte> memory(static_cast<std::byte*>(mapped),
                                    [bytes](std::byte* start) { munmap(start, bytes); });
  constexpr int kOwn = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
  if (kept_bytes != 0 && mmap(mapped, kept_bytes, PROT_READ | PROT_WRITE, kOwn, -1, 0) == MAP_FAILED)
    throw std::bad_alloc();
  return memory;
}

void CpuBackend::fill(void* words, std::size_t count, std::uint64_t word) {
  for_ranges(count, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      std::memcpy(static_cast<std::uint64_t*>(words) + i, &word, sizeof word);
  });
}

void CpuBackend::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace cpu

std::unique_ptr<Backend> make_cpu_backend(Communicator& ranks, int threads) {
  return std::make_unique<cpu::CpuBackend>(ranks, threads);
}

}  // namespace shardboost

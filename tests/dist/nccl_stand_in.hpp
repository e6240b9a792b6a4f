#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

// What a test shares with the stand-in for libnccl.so.2, whose ranks are threads and whose memory is the
// host's.
namespace shardboost::test {

enum class NcclFault : std::uint8_t {
  none,
  no_id,
  start_fails,  // and the other ranks wait inside NCCL
  start_hangs,
  connecting_fails,  // in the first large message
  link_breaks,       // from now on
  abort_waits,       // until every rank has aborted
};

// Stands for a cudaStream_t.
struct StandInStream {
  std::atomic<int> unfinished = 0;
};

struct NcclStandIn {
  std::atomic<NcclFault> fault = NcclFault::none;
  std::atomic<int> faulty_rank = 1;
  std::atomic<bool> communicators_overlapped = false;
  std::mutex mutex;
  std::vector<std::string> endings;  // such as "finalize 0", under the mutex
};

}  // namespace shardboost::test

// As in NCCL, a collective returns at once, and is done when the last rank has queued its part.

#include "dist/nccl_stand_in.hpp"

#include <nccl.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <thread>

using shardboost::test::NcclFault;
using shardboost::test::NcclStandIn;
using shardboost::test::StandInStream;

struct Part {
  const std::int64_t* in;
  std::int64_t* out;
  std::size_t first;  // of the words that this rank gets
  std::size_t count;
  ncclRedOp_t reduction;
  StandInStream* stream;
};

struct Clique {
  std::vector<std::deque<Part>> queued;  // by rank
  int aborted = 0;

  [[nodiscard]] bool is_busy() const {
    return std::ranges::any_of(queued, [](const auto& parts) { return !parts.empty(); });
  }
};

namespace {

NcclStandIn state;
std::map<int, Clique> cliques;  // by id, under the state's mutex

template <class Condition>
void wait_while(Condition holds) {
  while (holds()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

void reduce_first_parts(Clique& clique) {
  std::vector<std::vector<std::int64_t>> results;
  for (const auto& own : clique.queued) {
    const Part& part = own.front();
    std::vector<std::int64_t>& result =
        results.emplace_back(part.count, part.reduction == ncclSum ? 0 : INT64_MIN);
    for (const auto& theirs : clique.queued) {
      for (std::size_t i = 0; i < part.count; ++i) {
        const std::int64_t value = theirs.front().in[part.first + i];
        result[i] = part.reduction == ncclSum ? result[i] + value : std::max(result[i], value);
      }
    }
  }
  for (std::size_t rank = 0; rank < results.size(); ++rank) {
    const Part part = clique.queued[rank].front();
    clique.queued[rank].pop_front();
    std::ranges::copy(results[rank], part.out);
    --part.stream->unfinished;
  }
}

}  // namespace

struct ncclComm {
  Clique& clique;
  int rank;

  [[nodiscard]] bool has(NcclFault fault) const { return state.fault == fault && state.faulty_rank == rank; }

  void note(const std::string& ending) const {
    const std::lock_guard lock(state.mutex);
    state.endings.push_back(ending + " " + std::to_string(rank));
  }

  [[nodiscard]] ncclResult_t queue(const Part& part) const {
    if (has(NcclFault::connecting_fails)) return ncclSystemError;
    const std::lock_guard lock(state.mutex);
    for (const auto& [id, other] : cliques) {
      if (&other != &clique && other.is_busy()) state.communicators_overlapped = true;
    }
    ++part.stream->unfinished;
    clique.queued[rank].push_back(part);
    if (state.fault != NcclFault::link_breaks &&
        std::ranges::none_of(clique.queued, [](const auto& parts) { return parts.empty(); }))
      reduce_first_parts(clique);
    return ncclSuccess;
  }
};

extern "C" NcclStandIn* nccl_stand_in() { return &state; }

ncclResult_t ncclGetVersion(int* version) {
  *version = 29901;
  return ncclSuccess;
}

const char* ncclGetErrorString(ncclResult_t /*result*/) { return "unhandled system error"; }
const char* ncclGetLastError(ncclComm_t /*comm*/) { return "no space in /dev/shm\n"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  static std::atomic<int> made = 0;
  const int number = ++made;
  std::memcpy(uniqueId->internal, &number, sizeof number);
  return state.fault == NcclFault::no_id ? ncclSystemError : ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  if (state.fault == NcclFault::start_fails && rank == state.faulty_rank) return ncclSystemError;
  wait_while([] { return state.fault == NcclFault::start_fails || state.fault == NcclFault::start_hangs; });
  int number = 0;
  std::memcpy(&number, commId.internal, sizeof number);
  const std::lock_guard lock(state.mutex);
  cliques[number].queued.resize(nranks);
  *comm = new ncclComm{cliques[number], rank};
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, size_t count, ncclDataType_t /*datatype*/,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  return comm->queue({static_cast<const std::int64_t*>(sendbuff), static_cast<std::int64_t*>(recvbuff), 0,
                      count, op, reinterpret_cast<StandInStream*>(stream)});
}

ncclResult_t ncclReduceScatter(const void* sendbuff, void* recvbuff, size_t recvcount,
                               ncclDataType_t /*datatype*/, ncclRedOp_t op, ncclComm_t comm,
                               cudaStream_t stream) {
  return comm->queue({static_cast<const std::int64_t*>(sendbuff), static_cast<std::int64_t*>(recvbuff),
                      comm->rank * recvcount, recvcount, op, reinterpret_cast<StandInStream*>(stream)});
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t* asyncError) {
  *asyncError = comm->has(NcclFault::link_breaks) ? ncclSystemError : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
  comm->note("finalize");
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  comm->note("destroy");
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
  {
    const std::lock_guard lock(state.mutex);
    for (const Part& part : comm->clique.queued[comm->rank]) --part.stream->unfinished;
    comm->clique.queued[comm->rank].clear();
    ++comm->clique.aborted;
  }
  wait_while([&] {
    const std::lock_guard lock(state.mutex);
    return state.fault == NcclFault::abort_waits && comm->clique.aborted < std::ssize(comm->clique.queued);
  });
  comm->note("abort");
  delete comm;
  return ncclSuccess;
}

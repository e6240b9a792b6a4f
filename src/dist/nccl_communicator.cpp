#include "dist/nccl_communicator.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <nccl.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <stdexcept>
#include <thread>

#include "dist/stopwatch.hpp"
#include "dist/world.hpp"

namespace shardboost {
namespace {

void* open_nccl() {
  // Connect at the start and not in the first collectives, so that NCCL takes its memory before we plan ours.
  setenv("NCCL_RUNTIME_CONNECT", "0", 0);
  return dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
}

// NCCL is opened at run time, so that one binary also starts on hosts without it. It stays open, since its
// threads may outlive a communicator.
struct NcclLibrary {
  void* handle = open_nccl();
  bool complete = handle != nullptr;

  decltype(&ncclGetUniqueId) get_unique_id = find<decltype(ncclGetUniqueId)>("ncclGetUniqueId");
  decltype(&ncclCommInitRankConfig) init_rank =
      find<decltype(ncclCommInitRankConfig)>("ncclCommInitRankConfig");
  decltype(&ncclAllReduce) allreduce = find<decltype(ncclAllReduce)>("ncclAllReduce");
  decltype(&ncclReduceScatter) reduce_scatter = find<decltype(ncclReduceScatter)>("ncclReduceScatter");
  decltype(&ncclGetVersion) get_version = find<decltype(ncclGetVersion)>("ncclGetVersion");
  decltype(&ncclCommGetAsyncError) get_state = find<decltype(ncclCommGetAsyncError)>("ncclCommGetAsyncError");
  decltype(&ncclCommAbort) abort = find<decltype(ncclCommAbort)>("ncclCommAbort");
  decltype(&ncclGetErrorString) describe = find<decltype(ncclGetErrorString)>("ncclGetErrorString");

  template <class Function>
  Function* find(const char* name) {
    void* symbol = handle != nullptr ? dlsym(handle, name) : nullptr;
    complete = complete && symbol != nullptr;
    return reinterpret_cast<Function*>(symbol);
  }
};

const NcclLibrary& nccl() {
  static const NcclLibrary library;
  return library;
}

// Non-blocking, so that every wait can have a deadline.
class NcclCommunicator final : public DeviceCommunicator {
 public:
  explicit NcclCommunicator(Group& ranks) : ranks_(ranks) {
    ncclUniqueId id{};
    fail_together(ranks, [&] {
      if (ranks.rank() == 0) throw_if_failed(nccl().get_unique_id(&id));
    });
    id = concatenate_over_ranks<ncclUniqueId>(ranks, {&id, 1}).front();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclComm_t handle = nullptr;
    const ncclResult_t started = nccl().init_rank(&handle, ranks.size(), id, ranks.rank(), &config);
    handle_.reset(handle);
    constexpr double kSecondsToConnect = 60;  // beyond the timeout, which may be far shorter
    complete(started, kSecondsToConnect);
  }

  void allreduce(std::int64_t* values, std::size_t count, Reduction reduction, void* stream) override {
    complete(nccl().allreduce(values, values, count, ncclInt64,
                              reduction == Reduction::sum ? ncclSum : ncclMax, handle(),
                              static_cast<cudaStream_t>(stream)));
  }

  void reduce_scatter(std::int64_t* values, std::size_t count, void* stream) override {
    const std::size_t part = count / ranks_.size();
    complete(nccl().reduce_scatter(values, values + ranks_.rank() * part, part, ncclInt64, ncclSum, handle(),
                                   static_cast<cudaStream_t>(stream)));
  }

  void check(double seconds_waited) override {
    if (handle_) poll(seconds_waited);
  }

 private:
  struct Abort {
    void operator()(ncclComm_t handle) const { nccl().abort(handle); }
  };

  [[nodiscard]] ncclComm_t handle() const {
    if (!handle_) throw std::runtime_error("the GPUs' communicator has failed");
    return handle_.get();
  }

  // Aborting frees the stream of a collective that can no longer finish.
  void throw_if_failed(ncclResult_t result) {
    if (result == ncclSuccess || result == ncclInProgress) return;
    handle_.reset();
    ranks_.look_for_lost_peer();
    throw std::runtime_error(
        fmt::format("NCCL failed: {}; shardboost doctor checks the links, and NCCL_DEBUG=WARN says more",
                    nccl().describe(result)));
  }

  ncclResult_t poll(double seconds_waited) {
    ncclResult_t state = ncclSuccess;
    throw_if_failed(nccl().get_state(handle_.get(), &state));
    throw_if_failed(state);
    try {
      ranks_.check_on_peers(seconds_waited);
    } catch (...) {
      handle_.reset();
      throw;
    }
    return state;
  }

  // A call in progress may not have reached the stream yet.
  void complete(ncclResult_t result, double free_seconds = 0) {
    throw_if_failed(result);
    const Stopwatch clock;
    while (result == ncclInProgress) {
      std::this_thread::yield();
      result = poll(std::max(clock.seconds() - free_seconds, 0.0));
    }
  }

  Group& ranks_;
  std::unique_ptr<ncclComm, Abort> handle_;
};

// NCCL refuses two ranks on one GPU, unless NCCL_HOSTID tells it that they are on different hosts.
bool ranks_share_a_gpu(Communicator& ranks, const std::string& gpu_uuid) {
  const char* host = std::getenv("NCCL_HOSTID");
  const std::string place = gpu_uuid + (host != nullptr ? host : "");
  const std::vector<std::string> places = gather_text(ranks, place);
  return std::set(places.begin(), places.end()).size() < places.size();
}

}  // namespace

std::unique_ptr<DeviceCommunicator> make_nccl_communicator(Group& ranks, const std::string& gpu_uuid,
                                                           std::string& why_not) {
  if (ranks_share_a_gpu(ranks, gpu_uuid)) {
    why_not = "several ranks share a GPU";
    return nullptr;
  }
  if (const auto lacking = reduce_over_ranks(ranks, nccl().complete ? -1 : ranks.rank(), Reduction::max);
      lacking >= 0) {
    why_not = fmt::format("rank {} cannot load libnccl.so.2, version 2.14 or later", lacking);
    return nullptr;
  }
  return std::make_unique<NcclCommunicator>(ranks);
}

std::string nccl_version() {
  int code = 0;
  if (!nccl().complete || nccl().get_version(&code) != ncclSuccess) return {};
  return fmt::format("{}.{}.{}", code / 10000, code / 100 % 100, code % 100);
}

}  // namespace shardboost

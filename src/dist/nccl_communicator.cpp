#include "dist/nccl_communicator.hpp"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <set>
#include <stdexcept>
#include <string_view>
#include <thread>
#include <utility>

#include "core/gpu_turns.hpp"
#include "dist/nccl_library.hpp"
#include "dist/stopwatch.hpp"
#include "dist/world.hpp"

// The communicator is a blocking one, since NCCL starts a thread for every collective of a non-blocking one.
// Once it is connected, a collective only queues a kernel. The calls that can wait for a peer, which are
// those that start and end it, run on threads that can be left behind.
namespace shardboost {
namespace {

constexpr std::chrono::seconds kPatienceAtEnd{3};

const NcclLibrary& nccl() { return NcclLibrary::get(); }

template <class Work>
auto start_detached(Work work) {
  std::packaged_task<decltype(work())()> task(std::move(work));
  auto result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

// Aborting ends the kernels of collectives that can no longer finish.
struct AbortNccl {
  void operator()(ncclComm_t handle) const {
    start_detached([handle] { nccl().abort(handle); }).wait_for(kPatienceAtEnd);
  }
};
using NcclHandle = std::unique_ptr<ncclComm, AbortNccl>;

void require_nccl(ncclResult_t result) {
  if (result == ncclSuccess || result == ncclInProgress) return;
  const std::string_view warning = nccl().last_warning(nullptr);
  throw std::runtime_error(fmt::format("NCCL failed: {}{}{}", nccl().describe(result),
                                       warning.empty() ? "" : ": ", warning.substr(0, warning.find('\n'))));
}

ncclResult_t state_of(ncclComm_t handle) {
  ncclResult_t state = ncclSuccess;
  const ncclResult_t asked = nccl().get_state(handle, &state);
  return asked != ncclSuccess ? asked : state;
}

// NCCL_COMM_BLOCKING=0 makes any call return before it is done.
template <class WhileWaiting>
ncclResult_t completed(ncclComm_t handle, ncclResult_t result, WhileWaiting while_waiting) {
  for (; result == ncclInProgress; result = state_of(handle)) {
    std::this_thread::yield();
    while_waiting();
  }
  return result;
}

// NCCL connects each of its algorithms, and takes memory for it, when a message of some size first needs it.
// That must come before the plan, and while the ranks can still fall back.
NcclHandle connect_nccl(const NcclStart& start, const ncclUniqueId& id, int rank, int ranks,
                        const std::atomic<bool>& is_given_up) {
  const std::unique_ptr<WarmUpBuffer> buffer = start.open_gpu();
  ncclComm_t made = nullptr;
  const ncclResult_t started = nccl().init_rank(&made, ranks, id, rank);
  NcclHandle handle(made);  // after the buffer, since freeing that would wait for a kernel that hangs
  const auto go_on = [&] {
    if (is_given_up) throw std::runtime_error("the start was given up");
  };
  const auto finish = [&](ncclResult_t result) {
    require_nccl(completed(made, result, go_on));
    for (go_on(); !buffer->is_idle(); go_on()) {
      require_nccl(state_of(made));
      std::this_thread::yield();
    }
  };
  finish(started);
  const std::span<std::int64_t> words = buffer->words();
  auto* const stream = static_cast<cudaStream_t>(buffer->stream());
  for (std::size_t part = words.size() / ranks; part > 0; part /= 8) {
    finish(nccl().allreduce(words.data(), words.data(), part * ranks, ncclInt64, ncclSum, made, stream));
    finish(nccl().reduce_scatter(words.data(), &words[rank * part], part, ncclInt64, ncclSum, made, stream));
  }
  finish(nccl().allreduce(words.data(), words.data(), 1, ncclInt64, ncclMax, made, stream));
  return handle;
}

// Collective. The lowest rank's reason, or nothing if no rank has one.
std::string first_reason(Communicator& ranks, const std::string& own) {
  const std::vector<std::string> reasons = gather_text(ranks, own);
  for (std::size_t rank = 0; rank < reasons.size(); ++rank) {
    if (!reasons[rank].empty()) return fmt::format("on rank {}, {}", rank, reasons[rank]);
  }
  return {};
}

class NcclCommunicator final : public DeviceCommunicator {
 public:
  NcclCommunicator(Group& ranks, const ncclUniqueId& id, std::vector<std::string> gpus)
      : ranks_(ranks), turn_({id.internal, sizeof id.internal}, std::move(gpus)) {}
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;

  // Finalizing lets a slower peer finish the last collective, which an abort could fail.
  ~NcclCommunicator() override {
    if (!handle_ || turn_.is_held()) return;
    const BetweenCollectives freeing;
    const auto end = [handle = handle_.release()] {
      const bool is_flushed = completed(handle, nccl().finalize(handle), [] {}) == ncclSuccess;
      (is_flushed ? nccl().destroy : nccl().abort)(handle);
    };
    start_detached(end).wait_for(kPatienceAtEnd);
  }

  // Collective. Returns why it failed on some rank, if it did.
  std::string connect(const NcclStart& start, const ncclUniqueId& id) {
    const auto is_given_up = std::make_shared<std::atomic<bool>>(false);
    turn_.take();
    std::future<NcclHandle> connecting = start_detached([=, rank = ranks_.rank(), ranks = ranks_.size()] {
      return connect_nccl(start, id, rank, ranks, *is_given_up);
    });
    std::string failure;
    try {
      failure = await_all(connecting, start.seconds);
    } catch (...) {
      *is_given_up = true;
      throw;
    }
    if (!failure.empty()) {
      *is_given_up = true;
      handle_.reset();
      if (connecting.valid()) connecting.wait_for(kPatienceAtEnd);
    }
    turn_.release();
    return failure;
  }

  void allreduce(std::int64_t* values, std::size_t count, Reduction reduction, void* stream) override {
    queue([&](ncclComm_t handle) {
      return nccl().allreduce(values, values, count, ncclInt64,
                              reduction == Reduction::sum ? ncclSum : ncclMax, handle,
                              static_cast<cudaStream_t>(stream));
    });
  }

  void reduce_scatter(std::int64_t* values, std::size_t count, void* stream) override {
    const std::size_t part = count / ranks_.size();
    queue([&](ncclComm_t handle) {
      return nccl().reduce_scatter(values, values + ranks_.rank() * part, part, ncclInt64, ncclSum, handle,
                                   static_cast<cudaStream_t>(stream));
    });
  }

  void check(double seconds_waited) override {
    if (!handle_) return;
    fail_unless(state_of(handle_.get()));
    abandon_on_error([&] { ranks_.check_on_peers(seconds_waited); });
  }

  void note_idle() override { turn_.release(); }

  // The peers hear of it first, since an abort may wait for their kernels.
  void abandon(const std::string& why) override {
    if (!handle_) return;
    ranks_.give_up(why);
    handle_.reset();
    turn_.release();
  }

 private:
  // A rank that fails leaves the others inside NCCL, so they ask each other how it goes.
  std::string await_all(std::future<NcclHandle>& connecting, double seconds) {
    constexpr std::chrono::milliseconds kBetweenLooks{5};
    std::string failure;
    for (const Stopwatch clock;;) {
      if (connecting.valid() && connecting.wait_for(kBetweenLooks) == std::future_status::ready) {
        try {
          handle_ = connecting.get();
        } catch (const std::exception& error) {
          failure = error.what();
        }
      } else if (connecting.valid() && clock.seconds() > seconds) {
        failure = fmt::format("NCCL has not started in {} s", seconds);
      }
      std::array<std::int64_t, 2> any{failure.empty() ? 0 : 1, handle_ ? 0 : 1};
      ranks_.allreduce(any, Reduction::max);
      if (any[0] != 0) return first_reason(ranks_, failure);
      if (any[1] == 0) return {};
    }
  }

  template <class Call>
  void queue(Call call) {
    if (!handle_) throw std::runtime_error("the GPUs' communicator has failed");
    turn_.take();
    const Stopwatch clock;
    fail_unless(completed(handle_.get(), call(handle_.get()), [&] { check(clock.seconds()); }));
  }

  void fail_unless(ncclResult_t result) {
    if (result == ncclSuccess || result == ncclInProgress) return;
    abandon_on_error([&] {
      ranks_.look_for_lost_peer();
      require_nccl(result);
    });
  }

  template <class Work>
  void abandon_on_error(Work work) {
    try {
      work();
    } catch (const std::exception& error) {
      abandon(error.what());
      throw;
    }
  }

  Group& ranks_;
  GpuTurn turn_;
  NcclHandle handle_;
};

// NCCL refuses two ranks on one GPU, unless it is told to allow that, or that they are on different hosts.
bool nccl_takes_for_one(Communicator& ranks, const std::string& gpu_uuid) {
  const char* host = std::getenv("NCCL_HOSTID");
  const char* allowed = std::getenv("NCCL_MULTI_RANK_GPU_ENABLE");
  const bool may_share = allowed != nullptr && std::string_view(allowed) == "1";
  const std::vector<std::string> places =
      gather_text(ranks, may_share ? std::to_string(ranks.rank()) : gpu_uuid + (host != nullptr ? host : ""));
  return std::set(places.begin(), places.end()).size() < places.size();
}

}  // namespace

std::unique_ptr<DeviceCommunicator> make_nccl_communicator(Group& ranks, const NcclStart& start,
                                                           std::string& why_not) {
  if (nccl_takes_for_one(ranks, start.gpu_uuid)) {
    why_not = "several ranks share a GPU";
    return nullptr;
  }
  ncclUniqueId id{};
  std::string fault = nccl().fault;
  try {
    if (fault.empty() && ranks.rank() == 0) require_nccl(nccl().get_unique_id(&id));
  } catch (const std::runtime_error& error) {
    fault = error.what();
  }
  why_not = first_reason(ranks, fault);
  if (!why_not.empty()) return nullptr;

  id = concatenate_over_ranks<ncclUniqueId>(ranks, {&id, 1}).front();
  auto communicator = std::make_unique<NcclCommunicator>(ranks, id, gather_text(ranks, start.gpu_uuid));
  why_not = communicator->connect(start, id);
  return why_not.empty() ? std::move(communicator) : nullptr;
}

}  // namespace shardboost

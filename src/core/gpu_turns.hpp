#pragma once

#include <cstdint>
#include <string>
#include <vector>

// A collective's kernel runs until its peers' have started. So two communicators on the same GPUs can each
// wait for kernels that are queued behind the other's, and so can a call that waits for a whole device, as
// taking and freeing memory do. Within a process they therefore take turns, in the order in which they come.
namespace shardboost {

struct TurnSharers;

// One rank's place in the turns of its communicator. The thread that makes it uses it.
class GpuTurn {
 public:
  // The ranks of a communicator give the same name, and the UUIDs of all its GPUs.
  GpuTurn(const std::string& communicator, std::vector<std::string> gpus);
  GpuTurn(const GpuTurn&) = delete;
  GpuTurn& operator=(const GpuTurn&) = delete;
  ~GpuTurn();

  // Before each collective. It never waits if another rank has begun that collective.
  void take();
  // Once this rank's collectives have ended.
  void release();
  [[nodiscard]] bool is_held() const { return is_held_; }

 private:
  TurnSharers* sharers_;
  std::uint64_t collectives_ = 0;
  bool is_held_ = false;
};

// While it lasts, no collective of another thread's communicator is under way in this process.
class BetweenCollectives {
 public:
  BetweenCollectives();
  BetweenCollectives(const BetweenCollectives&) = delete;
  BetweenCollectives& operator=(const BetweenCollectives&) = delete;
  ~BetweenCollectives();
};

}  // namespace shardboost

#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "dist/group.hpp"
#include "dist/meeting.hpp"

namespace shardboost {

// Ranks that are threads of one process, and read each other's buffers in place.
class ThreadGroup final : public Group {
 public:
  ThreadGroup(std::shared_ptr<Meeting> meeting, int rank, double timeout_seconds);
  ThreadGroup(const ThreadGroup&) = delete;
  ThreadGroup& operator=(const ThreadGroup&) = delete;
  ~ThreadGroup() override { meeting_->leave(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return meeting_->size(); }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override;
  void reduce_scatter(std::span<std::int64_t> values) override;
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override;

  void check_on_peers(double seconds_waited) override;
  void look_for_lost_peer() override;
  void give_up(const std::string& /*why*/) override { meeting_->leave(); }

  [[nodiscard]] double timeout() const { return timeout_seconds_; }
  void set_timeout(double seconds) { timeout_seconds_ = seconds; }

 private:
  // Offers `values`, and combines the other ranks' from `first` on into `totals`.
  void combine_peers(std::span<const std::int64_t> values, std::size_t first, std::span<std::int64_t> totals,
                     Reduction reduction);

  std::shared_ptr<Meeting> meeting_;
  int rank_;
  double timeout_seconds_;
  std::vector<std::int64_t> totals_;
};

}  // namespace shardboost

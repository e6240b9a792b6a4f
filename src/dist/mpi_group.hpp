#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "dist/group.hpp"
#include "dist/mpi_link.hpp"

namespace shardboost {

// A run of the world's ranks, from `first_rank` on. It owns the handle.
class MpiGroup final : public Group {
 public:
  MpiGroup(MpiLink& link, MPI_Comm handle, int first_rank);
  MpiGroup(const MpiGroup&) = delete;
  MpiGroup& operator=(const MpiGroup&) = delete;
  ~MpiGroup() override;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override;
  void reduce_scatter(std::span<std::int64_t> values) override;
  std::vector<Bytes> allgather(std::span<const std::byte> mine) override;

  void check_on_peers(double seconds_waited) override;
  void look_for_lost_peer() override;
  void give_up(const std::string& why) override;

 private:
  using Words = std::span<std::int64_t>;

  void run_collective(const std::function<void()>& collective);
  void complete(const std::function<int(MPI_Request*)>& start);
  void trade(Words outgoing, int to, Words incoming, int from);
  [[nodiscard]] Words part_of(Words values, int rank) const;
  void sum_own_part(Words values);
  void share_parts(Words values);

  MpiLink* link_;
  MPI_Comm handle_;
  int first_rank_;
  int rank_ = 0;
  int size_ = 1;
  std::vector<std::int64_t> received_;
};

}  // namespace shardboost

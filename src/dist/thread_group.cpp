#include "dist/thread_group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/params/wording.hpp"
#include "dist/combine.hpp"

namespace shardboost {

ThreadGroup::ThreadGroup(std::shared_ptr<Meeting> meeting, int rank, double timeout_seconds)
    : meeting_(std::move(meeting)), rank_(rank), timeout_seconds_(timeout_seconds) {}

void ThreadGroup::allreduce(std::span<std::int64_t> values, Reduction reduction) {
  if (size() == 1) return;
  totals_.assign(values.begin(), values.end());
  combine_peers(values, 0, totals_, reduction);
  std::ranges::copy(totals_, values.begin());
}

// No rank reads the part that another is adding to.
void ThreadGroup::reduce_scatter(std::span<std::int64_t> values) {
  const std::size_t part = values.size() / size();
  combine_peers(values, rank_ * part, values.subspan(rank_ * part, part), Reduction::sum);
}

void ThreadGroup::combine_peers(std::span<const std::int64_t> values, std::size_t first,
                                std::span<std::int64_t> totals, Reduction reduction) {
  meeting_->share(rank_, std::as_bytes(values), [&](const auto& offers) {
    for (int peer = 0; peer < size(); ++peer) {
      if (offers[peer].size() != values.size_bytes())
        throw std::logic_error("ranks disagree on the length of a reduction");
      if (peer == rank_) continue;
      combine(totals, reinterpret_cast<const std::int64_t*>(offers[peer].data()) + first, reduction);
    }
  });
}

std::vector<Bytes> ThreadGroup::allgather(std::span<const std::byte> mine) {
  std::vector<Bytes> parts;
  meeting_->share(rank_, mine, [&](const auto& offers) {
    for (const auto& offer : offers) parts.emplace_back(offer.begin(), offer.end());
  });
  return parts;
}

// Threads are never silent, so a wait ends only when one has failed or the GPUs hang.
void ThreadGroup::check_on_peers(double seconds_waited) {
  constexpr double kSecondsToFinish = 1;  // a rank that left may first have queued its part
  if (seconds_waited > kSecondsToFinish) look_for_lost_peer();
  if (seconds_waited <= timeout_seconds_) return;
  throw LostRank(fmt::format(
      "a sum over {} GPUs has not ended in {} s ({}); a link between them has failed, or one hangs", size(),
      timeout_seconds_, option_name("timeout")));
}

void ThreadGroup::look_for_lost_peer() {
  if (meeting_->has_someone_left()) throw LeftAlone();
}

}  // namespace shardboost

#include "dist/mpi_group.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "dist/combine.hpp"

namespace shardboost {
namespace {

// MPI counts in int, and takes scratch memory in proportion to a message.
constexpr std::size_t kLargestMessageBytes = std::size_t{1} << 23;
constexpr std::size_t kLargestMessageWords = kLargestMessageBytes / sizeof(std::int64_t);
// Open MPI's non-blocking sum in place sends the whole buffer up and down a tree. That suits only short ones.
constexpr std::size_t kFewestWordsToScatter = 4096;  // per rank

// The `index`th message's worth of `values`; empty past their end.
template <class T>
std::span<T> message_of(std::span<T> values, std::size_t index) {
  constexpr std::size_t kCount = kLargestMessageBytes / sizeof(T);
  const std::span<T> rest = values.subspan(std::min(values.size(), index * kCount));
  return rest.first(std::min(rest.size(), kCount));
}

}  // namespace

MpiGroup::MpiGroup(MpiLink& link, MPI_Comm handle, int first_rank)
    : link_(&link), handle_(handle), first_rank_(first_rank) {
  link.call([&] { return IN_MPI(MPI_Comm_rank)(handle, &rank_); });
  link.call([&] { return IN_MPI(MPI_Comm_size)(handle, &size_); });
}

MpiGroup::~MpiGroup() {
  const std::lock_guard lock(link_->turn);
  if (!link_->closed) IN_MPI(MPI_Comm_free)(&handle_);
}

void MpiGroup::allreduce(Words values, Reduction reduction) {
  run_collective([&] {
    if (reduction == Reduction::sum && values.size() >= kFewestWordsToScatter * size_) {
      sum_own_part(values);
      return share_parts(values);
    }
    for (std::size_t index = 0; !message_of(values, index).empty(); ++index) {
      const Words message = message_of(values, index);
      complete([&](MPI_Request* request) {
        return IN_MPI(MPI_Iallreduce)(MPI_IN_PLACE, message.data(), static_cast<int>(message.size()),
                                      MPI_INT64_T, reduction == Reduction::sum ? MPI_SUM : MPI_MAX, handle_,
                                      request);
      });
    }
  });
}

void MpiGroup::reduce_scatter(Words values) {
  run_collective([&] { sum_own_part(values); });
}

std::vector<Bytes> MpiGroup::allgather(std::span<const std::byte> mine) {
  std::vector<std::int64_t> lengths(size_);
  lengths[rank_] = std::ssize(mine);
  allreduce(lengths, Reduction::sum);

  std::vector<Bytes> parts(size_);
  for (int sender = 0; sender < size_; ++sender) parts[sender].resize(lengths[sender]);
  std::ranges::copy(mine, parts[rank_].begin());
  run_collective([&] {
    for (int sender = 0; sender < size_; ++sender) {
      const std::span part(parts[sender]);
      for (std::size_t index = 0; !message_of(part, index).empty(); ++index) {
        const std::span message = message_of(part, index);
        complete([&](MPI_Request* request) {
          return IN_MPI(MPI_Ibcast)(message.data(), static_cast<int>(message.size()), MPI_BYTE, sender,
                                    handle_, request);
        });
      }
    }
  });
  return parts;
}

void MpiGroup::check_on_peers(double seconds_waited) {
  if (Watchdog* watchdog = link_->watchdog) {
    watchdog->note_wait(seconds_waited, first_rank_, size_);
    watchdog->check();
  }
}

void MpiGroup::look_for_lost_peer() {
  if (link_->watchdog != nullptr) link_->watchdog->look_for_lost_rank();
}

void MpiGroup::give_up(const std::string& why) {
  if (link_->watchdog != nullptr) link_->watchdog->report_failure(why);
}

// Whichever way a failure is reported, the link closes before the caller's buffers are freed.
void MpiGroup::run_collective(const std::function<void()>& collective) {
  try {
    collective();
  } catch (const std::runtime_error&) {
    const std::unique_ptr<MpiLink, void (*)(MpiLink*)> closer(link_, [](MpiLink* link) { link->close(); });
    look_for_lost_peer();
    throw;
  }
}

void MpiGroup::complete(const std::function<int(MPI_Request*)>& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  link_->call([&] { return start(&request); });
  link_->wait_for(request, [&](double seconds) { check_on_peers(seconds); });
}

void MpiGroup::trade(Words outgoing, int to, Words incoming, int from) {
  MPI_Request receipt = MPI_REQUEST_NULL;
  link_->call([&] {
    return IN_MPI(MPI_Irecv)(incoming.data(), static_cast<int>(incoming.size()), MPI_INT64_T, from, 0,
                             handle_, &receipt);
  });
  complete([&](MPI_Request* request) {
    return IN_MPI(MPI_Isend)(outgoing.data(), static_cast<int>(outgoing.size()), MPI_INT64_T, to, 0, handle_,
                             request);
  });
  link_->wait_for(receipt, [&](double seconds) { check_on_peers(seconds); });
}

MpiGroup::Words MpiGroup::part_of(Words values, int rank) const {
  const std::size_t begin = values.size() * rank / size_;
  return values.subspan(begin, values.size() * (rank + 1) / size_ - begin);
}

// In step s each rank sends the rank s places on its part, so every link carries one part at a time.
void MpiGroup::sum_own_part(Words values) {
  for (std::size_t index = 0; index * kLargestMessageWords * size_ < values.size(); ++index) {
    const Words totals = message_of(part_of(values, rank_), index);
    received_.resize(std::max(received_.size(), totals.size()));
    for (int step = 1; step < size_; ++step) {
      const int to = (rank_ + step) % size_;
      trade(message_of(part_of(values, to), index), to, {received_.data(), totals.size()},
            (rank_ + size_ - step) % size_);
      combine(totals, received_.data(), Reduction::sum);
    }
  }
}

void MpiGroup::share_parts(Words values) {
  for (std::size_t index = 0; index * kLargestMessageWords * size_ < values.size(); ++index) {
    for (int step = 1; step < size_; ++step) {
      const int from = (rank_ + size_ - step) % size_;
      trade(message_of(part_of(values, rank_), index), (rank_ + step) % size_,
            message_of(part_of(values, from), index), from);
    }
  }
}

}  // namespace shardboost

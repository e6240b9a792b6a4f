#include "core/gpu_turns.hpp"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

namespace shardboost {

// The ranks that one communicator has in this process.
struct TurnSharers {
  std::string name;
  std::vector<std::string> gpus;
  std::list<std::thread::id> threads{};
  std::uint64_t collectives = 0;  // that any of them has begun
  int holders = 0;
};

namespace {

struct Turns {
  std::mutex mutex;
  std::condition_variable changed;
  std::list<TurnSharers> communicators;
  std::list<const TurnSharers*> waiting;  // null for a call between collectives
  int calls = 0;
};

// Never destroyed, since memory is still freed as the process ends.
Turns& process_turns() {
  static auto* const turns = new Turns;
  return *turns;
}

thread_local int calls_between_collectives = 0;  // they may be nested

bool exclude_each_other(const TurnSharers* a, const TurnSharers* b) {
  if (a == b) return false;
  return a == nullptr || b == nullptr || std::ranges::find_first_of(a->gpus, b->gpus) != a->gpus.end();
}

// Until it is the turn of `own`, or `must_join` says that its communicator is in one.
template <class MustJoin>
void wait_in_line(Turns& turns, std::unique_lock<std::mutex>& lock, const TurnSharers* own,
                  MustJoin must_join) {
  const auto place = turns.waiting.insert(turns.waiting.end(), own);
  const auto is_in_the_way = [&](const TurnSharers* other) { return exclude_each_other(own, other); };
  const auto holds = [&](const TurnSharers& other) { return other.holders > 0 && is_in_the_way(&other); };
  turns.changed.wait(lock, [&] {
    return must_join() ||
           ((own == nullptr || turns.calls == 0) && std::ranges::none_of(turns.communicators, holds) &&
            std::none_of(turns.waiting.begin(), place, is_in_the_way));
  });
  turns.waiting.erase(place);
}

}  // namespace

GpuTurn::GpuTurn(const std::string& communicator, std::vector<std::string> gpus) {
  Turns& turns = process_turns();
  const std::lock_guard lock(turns.mutex);
  const auto known = std::ranges::find(turns.communicators, communicator, &TurnSharers::name);
  sharers_ = known != turns.communicators.end()
                 ? &*known
                 : &turns.communicators.emplace_back(TurnSharers{communicator, std::move(gpus)});
  sharers_->threads.push_back(std::this_thread::get_id());
}

GpuTurn::~GpuTurn() {
  release();
  Turns& turns = process_turns();
  const std::lock_guard lock(turns.mutex);
  sharers_->threads.remove(std::this_thread::get_id());
  turns.communicators.remove_if([](const TurnSharers& each) { return each.threads.empty(); });
}

void GpuTurn::take() {
  Turns& turns = process_turns();
  std::unique_lock lock(turns.mutex);
  ++collectives_;
  if (!std::exchange(is_held_, true)) {
    wait_in_line(turns, lock, sharers_, [&] { return collectives_ <= sharers_->collectives; });
    ++sharers_->holders;
  }
  sharers_->collectives = std::max(sharers_->collectives, collectives_);
  turns.changed.notify_all();
}

void GpuTurn::release() {
  if (!std::exchange(is_held_, false)) return;
  Turns& turns = process_turns();
  const std::lock_guard lock(turns.mutex);
  --sharers_->holders;
  turns.changed.notify_all();
}

// A thread cannot wait for the end of its own communicator's turn, which may be waiting for it.
BetweenCollectives::BetweenCollectives() {
  if (calls_between_collectives++ > 0) return;
  Turns& turns = process_turns();
  std::unique_lock lock(turns.mutex);
  wait_in_line(turns, lock, nullptr, [&] {
    return std::ranges::any_of(turns.communicators, [](const TurnSharers& each) {
      return each.holders > 0 && std::ranges::count(each.threads, std::this_thread::get_id()) > 0;
    });
  });
  ++turns.calls;
}

BetweenCollectives::~BetweenCollectives() {
  if (--calls_between_collectives > 0) return;
  Turns& turns = process_turns();
  const std::lock_guard lock(turns.mutex);
  --turns.calls;
  turns.changed.notify_all();
}

}  // namespace shardboost

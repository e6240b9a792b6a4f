#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "dist/meeting.hpp"
#include "dist/messenger.hpp"

namespace shardboost {

// The messages of all ranks of one process.
class MessageQueues {
 public:
  explicit MessageQueues(int size) : ranks_(size) {}

  void send(int rank, Box box, std::string message) {
    Tray& tray = tray_of(rank, box);
    const std::lock_guard lock(mutex_);
    tray.messages.push_back(std::move(message));
    tray.changed.notify_one();
  }

  std::optional<std::string> receive(int rank, Box box, double seconds) {
    Tray& tray = tray_of(rank, box);
    std::unique_lock lock(mutex_);
    if (seconds > 0) {
      tray.changed.wait_for(lock, std::chrono::duration<double>(seconds),
                            [&] { return !tray.messages.empty(); });
    }
    if (tray.messages.empty()) {
      if (closed_) throw LeftAlone();
      return std::nullopt;
    }
    std::string message = std::move(tray.messages.front());
    tray.messages.pop_front();
    return message;
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
  }

 private:
  struct Tray {
    std::deque<std::string> messages;
    std::condition_variable changed;
  };

  Tray& tray_of(int rank, Box box) { return ranks_.at(rank).at(static_cast<std::size_t>(box)); }

  std::mutex mutex_;
  std::vector<std::array<Tray, kBoxes>> ranks_;
  bool closed_ = false;
};

}  // namespace shardboost

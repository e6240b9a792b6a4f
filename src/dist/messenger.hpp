#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace shardboost {

// A rank has one box for each, so that a coordinator and a worker can be threads of the same rank.
enum class Box : std::uint8_t { worker, coordinator, checkpoint, watchdog };
inline constexpr std::size_t kBoxes = 4;

// Messages between ranks. Those from one sender to one box arrive in order. Any thread may call it.
class Messenger {
 public:
  virtual ~Messenger() = default;

  // Does not wait for the receiver.
  virtual void send(int rank, Box box, std::string message) = 0;
  // The next message in this rank's box; empty if none comes within `seconds`, which may be 0.
  virtual std::optional<std::string> receive(Box box, double seconds) = 0;
};

}  // namespace shardboost

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace shardboost {

struct StageTime {
  std::string name;
  double seconds = 0;
  std::int64_t calls = 0;
};

// What this rank has put into collectives.
struct Traffic {
  std::int64_t calls = 0;
  std::int64_t bytes = 0;
};

// Time per stage of training. While it is enabled, a backend waits for each stage before starting the next.
class Profile {
 public:
  void enable() { enabled_ = true; }
  [[nodiscard]] bool enabled() const { return enabled_; }
  [[nodiscard]] const std::vector<StageTime>& stages() const { return stages_; }
  // Counted whether it is enabled or not.
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }
  [[nodiscard]] std::int64_t trees() const { return trees_; }

  void count_collective(std::size_t bytes) {
    traffic_ = {traffic_.calls + 1, traffic_.bytes + static_cast<std::int64_t>(bytes)};
  }
  void count_trees(std::size_t trees) { trees_ += static_cast<std::int64_t>(trees); }

  void add(std::string_view name, double seconds) {
    auto stage = stages_.begin();
    while (stage != stages_.end() && stage->name != name) ++stage;
    if (stage == stages_.end()) stage = stages_.insert(stage, {std::string(name)});
    stage->seconds += seconds;
    ++stage->calls;
  }

 private:
  bool enabled_ = false;
  std::vector<StageTime> stages_;
  Traffic traffic_;
  std::int64_t trees_ = 0;
};

}  // namespace shardboost

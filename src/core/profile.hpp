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

// Time per stage of training. While it is enabled, a backend waits for each stage before starting the next.
class Profile {
 public:
  void enable() { enabled_ = true; }
  [[nodiscard]] bool enabled() const { return enabled_; }
  [[nodiscard]] const std::vector<StageTime>& stages() const { return stages_; }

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
};

}  // namespace shardboost

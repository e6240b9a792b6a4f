#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/params/setting.hpp"

namespace shardboost {

enum class DeviceKind : std::uint8_t { automatic, cpu, cuda };

struct DeviceChoice {
  DeviceKind kind = DeviceKind::automatic;
  std::vector<int> ordinals{};  // the GPUs that may be used; empty for all
  int cpu_workers = 1;

  bool operator==(const DeviceChoice&) const = default;
};

// What settings say about how to run, as opposed to what to train.
struct Switches {
  DeviceChoice device;
  int threads = 0;  // 0: the default
  bool quiet = false;
  int classes = 0;  // that the data is said to have; 0 if nothing is said
};

// Reads our spellings and the rivals'. Throws InputError for a bad value or two spellings that disagree.
Switches switches_from(std::span<const Setting> settings);

}  // namespace shardboost

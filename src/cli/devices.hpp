#pragma once

#include <optional>
#include <string>

#include "cli/command.hpp"
#include "rig/devices.hpp"

// The functions of rig/devices.hpp, speaking through the console.
namespace shardboost {

inline std::optional<Gpu> choose_gpu(const Invocation& invocation) {
  return choose_gpu(invocation.world, invocation.switches.device,
                    [&](const std::string& line) { invocation.console.note(line); });
}

inline OpenedBackend open_backend(const Invocation& invocation, Group& group, const std::optional<Gpu>& gpu) {
  return open_backend(invocation.world, group, gpu, invocation.threads,
                      [&](const std::string& line) { invocation.console.warn(line); });
}

}  // namespace shardboost

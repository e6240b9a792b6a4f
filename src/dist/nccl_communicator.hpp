#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "dist/group.hpp"

namespace shardboost {

struct NcclStart {
  std::string gpu_uuid;
  // Called on a thread of the start's own, which may outlast it. It selects this rank's GPU there.
  std::function<std::unique_ptr<WarmUpBuffer>()> open_gpu;
  double seconds = 0;  // after which the ranks give it up
};

// Collective; each rank must have selected its GPU. Null on every rank, with the reason in `why_not`, if NCCL
// does not start and connect on all. `ranks` must outlive it.
std::unique_ptr<DeviceCommunicator> make_nccl_communicator(Group& ranks, const NcclStart& start,
                                                           std::string& why_not);

// Folders of Python packages, in which pip may have put NCCL. Call it before anything else here.
void look_for_nccl_in(const std::vector<std::filesystem::path>& folders);

// Empty if NCCL cannot be loaded.
std::string nccl_version();

}  // namespace shardboost

#pragma once

#include <memory>
#include <string>

#include "dist/group.hpp"

namespace shardboost {

// Collective; each rank must have selected its GPU. Null on every rank, with the reason in `why_not`, if a
// rank lacks NCCL or if NCCL would refuse these ranks because two share a GPU. `ranks` must outlive it.
std::unique_ptr<DeviceCommunicator> make_nccl_communicator(Group& ranks, const std::string& gpu_uuid,
                                                           std::string& why_not);

// Empty if NCCL cannot be loaded.
std::string nccl_version();

}  // namespace shardboost

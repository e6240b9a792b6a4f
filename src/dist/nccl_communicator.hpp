#pragma once

#include <memory>
#include <string>

#include "core/communicator.hpp"

namespace shardboost {

// Collective; each rank must have selected its GPU. Null on every rank, with the reason in `why_not`, if a
// rank lacks NCCL or if NCCL would refuse these ranks because two share a GPU.
std::unique_ptr<DeviceCommunicator> make_nccl_communicator(Communicator& ranks, const std::string& gpu_uuid,
                                                           double timeout_seconds, std::string& why_not);

}  // namespace shardboost

#pragma once

#include <nccl.h>

#include <string>

namespace shardboost {

// NCCL is opened at run time, so that one binary also starts on hosts without it. It stays open, since its
// threads may outlive a communicator.
class NcclLibrary {
 public:
  static const NcclLibrary& get();

  // Why it cannot be used; empty if it can.
  std::string fault;

 private:
  NcclLibrary() = default;
  void* open();
  void* find_symbol(const char* name);

  template <class Function>
  Function* find(const char* name) {
    return reinterpret_cast<Function*>(find_symbol(name));
  }

  void* handle_ = open();

 public:
  decltype(&ncclGetUniqueId) get_unique_id = find<decltype(ncclGetUniqueId)>("ncclGetUniqueId");
  decltype(&ncclCommInitRank) init_rank = find<decltype(ncclCommInitRank)>("ncclCommInitRank");
  decltype(&ncclAllReduce) allreduce = find<decltype(ncclAllReduce)>("ncclAllReduce");
  decltype(&ncclReduceScatter) reduce_scatter = find<decltype(ncclReduceScatter)>("ncclReduceScatter");
  decltype(&ncclGetVersion) get_version = find<decltype(ncclGetVersion)>("ncclGetVersion");
  decltype(&ncclCommGetAsyncError) get_state = find<decltype(ncclCommGetAsyncError)>("ncclCommGetAsyncError");
  decltype(&ncclCommFinalize) finalize = find<decltype(ncclCommFinalize)>("ncclCommFinalize");
  decltype(&ncclCommDestroy) destroy = find<decltype(ncclCommDestroy)>("ncclCommDestroy");
  decltype(&ncclCommAbort) abort = find<decltype(ncclCommAbort)>("ncclCommAbort");
  decltype(&ncclGetErrorString) describe = find<decltype(ncclGetErrorString)>("ncclGetErrorString");
  decltype(&ncclGetLastError) last_warning = find<decltype(ncclGetLastError)>("ncclGetLastError");
};

}  // namespace shardboost

#pragma once

#include <memory>

#include "run/pool/worker_threads.hpp"

// What the library keeps for the whole process. A child made by fork() starts afresh.
namespace shardboost {

// Under mpirun, all its processes; they are joined at the first call. Otherwise null.
World* launched_processes();
// Collective, unless `failed`, which ends the other processes too. Call it last.
void leave_processes(bool failed);

// The usable devices among those chosen. Throws in the child of a process that had started CUDA.
int devices_for(const DeviceChoice& choice);
bool has_gpu_for(const DeviceChoice& choice);

// Sets the calling thread's count for work on the host. 0 is its share of the cores.
void limit_threads(int threads);
// For work that is not told a count: the last one holds, or else the share.
void keep_thread_limit();

// An idle set if there is one, so that repeated fits pay for no threads, streams or pinned buffers. A few
// are kept when they are let go.
std::shared_ptr<WorkerThreads> lease_workers(const ThreadsSpec& spec);
void release_idle_workers();

}  // namespace shardboost

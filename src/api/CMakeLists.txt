shardboost_component(api
  caller.cpp
  labels.cpp
  options.cpp
  pool.cpp
  pool_search.cpp
  prediction.cpp
  process.cpp
  rows.cpp
  site.cpp
  team.cpp
  trial_queue.cpp
  watch.cpp)
target_link_libraries(shardboost_api PUBLIC shardboost_rig shardboost_search PRIVATE Threads::Threads)

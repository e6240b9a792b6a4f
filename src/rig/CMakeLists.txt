shardboost_component(rig
  cores.cpp
  devices.cpp
  gpu_division.cpp
  sizes.cpp
  sum_test.cpp)
target_link_libraries(shardboost_rig PUBLIC shardboost_core shardboost_cpu shardboost_cuda shardboost_dist)

add_library(shardboost_bench MODULE driver.cpp)
target_link_libraries(shardboost_bench PRIVATE shardboost_cpu shardboost_cuda)
set_target_properties(shardboost_bench PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(tpe_driver tpe_driver.cpp)
target_link_libraries(tpe_driver PRIVATE shardboost_search)
set_target_properties(tpe_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_executable(coordinator_driver coordinator_driver.cpp)
target_link_libraries(coordinator_driver PRIVATE shardboost_run)
set_target_properties(coordinator_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

if(SHARDBOOST_HAS_NCCL)
  add_executable(collective_driver collective_driver.cpp)
  target_include_directories(collective_driver SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(collective_driver PRIVATE shardboost_run CUDA::cudart_static)
  set_target_properties(collective_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

if(SHARDBOOST_HAS_CUDA)
  add_library(shardboost_shard MODULE shard_driver.cu)
  target_link_libraries(shardboost_shard PRIVATE shardboost_cuda shardboost_dist CUDA::cudart_static)
  set_target_properties(shardboost_shard PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

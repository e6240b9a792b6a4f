if(SHARDBOOST_HAS_CUDA)
  shardboost_component(cuda
    bin.cu device_array.cu exchange.cu frontier.cu gradient.cu histogram.cu leaf.cu level.cu partition.cu predict.cu ranking.cu score.cu small_copies.cu sparse.cu split.cu
    resident/costs.cpp resident/grower.cu resident/plan.cpp cuda_backend.cpp devices.cpp divided_memory.cpp stream.cpp)
  target_link_libraries(shardboost_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  shardboost_component(cuda absent.cpp)
endif()
target_link_libraries(shardboost_cuda PUBLIC shardboost_core)

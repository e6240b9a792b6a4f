if(SHARDBOOST_HAS_CUDA)
  shardboost_component(cuda
    bin.cu device_array.cu exchange.cu frontier.cu gradient.cu histogram.cu leaf.cu level.cu median.cu partition.cu predict.cu ranking.cu reweigh.cu score.cu small_copies.cu small_node.cu sparse.cu split.cu tile_search.cu vector_search.cu
    resident/costs.cpp resident/grower.cu resident/plan.cpp cuda_backend.cpp devices.cpp divided_memory.cpp stream.cpp)
  target_link_libraries(shardboost_cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # From 3.31 on, CMake would join these too, and their file-local names clash.
  get_target_property(kernels shardboost_cuda SOURCES)
  list(FILTER kernels INCLUDE REGEX "\\.cu$")
  set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set(architectures ${CMAKE_CUDA_ARCHITECTURES})
  if(architectures STREQUAL "native" AND CMAKE_CUDA_ARCHITECTURES_NATIVE)
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  endif()
  list(JOIN architectures " " architectures)
  set_source_files_properties(devices.cpp PROPERTIES COMPILE_DEFINITIONS "SHARDBOOST_ARCHITECTURES=\"${architectures}\"")
else()
  shardboost_component(cuda absent.cpp)
endif()
target_link_libraries(shardboost_cuda PUBLIC shardboost_core)

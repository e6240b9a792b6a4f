# The linker sends the CUDA backend's calls to the runtime through posing_devices.cpp.
add_library(shardboost_posing STATIC posing_devices.cpp)
target_link_libraries(shardboost_posing PRIVATE CUDA::cudart_static)
target_link_libraries(shardboost_cuda PRIVATE shardboost_posing)
foreach(call cudaGetDeviceCount cudaSetDevice cudaGetDeviceProperties cudaDeviceGetAttribute cudaMalloc cudaFree
             cudaMemcpy cudaMemcpyAsync cudaMemsetAsync cudaStreamCreateWithPriority cudaStreamQuery
             cudaStreamDestroy cudaEventDestroy
             cudaEventCreateWithFlags cudaEventRecord cudaStreamWaitEvent cudaLaunchKernelExC __cudaLaunchKernel)
  target_link_options(shardboost_posing INTERFACE LINKER:--wrap=${call})
endforeach()

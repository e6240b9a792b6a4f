# Enables CUDA for the GPUs that SHARDBOOST_GPU names, and looks for NCCL.

if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()

if(SHARDBOOST_GPU STREQUAL "all")
  # Machine code serves its whole major version, and the last entry's PTX serves later ones.
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120-real 90-virtual)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 60-real 70-real 75-real 80-real 90-real 90-virtual)
  endif()
elseif(SHARDBOOST_GPU STREQUAL "ends")
  # These two take both sides of every test of the architecture, and the oldest one's PTX serves those between.
  if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 13)
    set(CMAKE_CUDA_ARCHITECTURES 75 120-real)
  else()
    set(CMAKE_CUDA_ARCHITECTURES 60 90-real)
  endif()
else()
  set(CMAKE_CUDA_ARCHITECTURES ${SHARDBOOST_GPU})
endif()

# With a static runtime the binary starts on a host that has no driver.
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
enable_language(CUDA)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # it does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)

if(SHARDBOOST_NCCL)
  # Only the header is needed: the library is opened at run time, by jobs with several GPUs.
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(NCCL_INCLUDE_DIR)
    set(SHARDBOOST_HAS_NCCL ON)
  endif()
endif()

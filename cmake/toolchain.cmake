# Compilers, flags and the optional parts. Sets SHARDBOOST_HAS_CUDA, SHARDBOOST_HAS_NCCL and SHARDBOOST_HAS_MPI.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD ${SHARDBOOST_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)  # one unit, so that two equal file-local names always clash

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.73 CONFIG REQUIRED COMPONENTS program_options)

# A fused multiply-add rounds once where a CPU without it rounds twice, and models must not differ.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-Wall;-Wextra;-Wshadow>"
                    "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;-Xcompiler=-ffp-contract=off,-Wall,-Wextra>")
if(SHARDBOOST_WERROR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Werror>" "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
if(SHARDBOOST_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=address,undefined,float-cast-overflow;-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=address,undefined)
endif()

set(SHARDBOOST_HAS_CUDA OFF)
set(SHARDBOOST_HAS_NCCL OFF)
set(SHARDBOOST_HAS_MPI OFF)

if(SHARDBOOST_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    set(SHARDBOOST_HAS_CUDA ON)
    include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
  endif()
endif()

if(SHARDBOOST_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
  if(MPI_FOUND)
    set(SHARDBOOST_HAS_MPI ON)
    include(${CMAKE_CURRENT_LIST_DIR}/mpi.cmake)
  endif()
endif()

if(NOT SHARDBOOST_HAS_CUDA)
  message(STATUS "Building without CUDA (nvcc 12 or later): training runs on the CPU only")
elseif(NOT SHARDBOOST_HAS_NCCL)
  message(STATUS "Building without NCCL: sums over GPUs pass through the host")
endif()
if(NOT SHARDBOOST_HAS_MPI)
  message(STATUS "Building without MPI: mpirun is refused")
endif()

shardboost_component(dist
  failure_detector.cpp
  host_memory.cpp
  launcher.cpp
  thread_communicator.cpp
  thread_group.cpp
  watchdog.cpp
  world.cpp)
target_link_libraries(shardboost_dist PUBLIC shardboost_core PRIVATE Threads::Threads)
target_compile_definitions(shardboost_dist PRIVATE SHARDBOOST_HAS_MPI=$<BOOL:${SHARDBOOST_HAS_MPI}>)

if(SHARDBOOST_HAS_MPI)
  target_sources(shardboost_dist PRIVATE mpi_group.cpp mpi_library.cpp mpi_link.cpp mpi_messenger.cpp mpi_world.cpp)
  target_include_directories(shardboost_dist SYSTEM PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(shardboost_dist PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS} SHARDBOOST_MPI_SONAME="${mpi_soname}")
  target_link_libraries(shardboost_dist PRIVATE ${CMAKE_DL_LIBS})
  # This puts its folder in the search path of the programs in the build folder.
  target_link_directories(shardboost_dist INTERFACE ${mpi_folder})
endif()

include(${CMAKE_CURRENT_SOURCE_DIR}/nccl.cmake OPTIONAL)

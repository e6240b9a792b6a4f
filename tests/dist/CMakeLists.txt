shardboost_tests(dist
  SOURCES cluster_test.cpp thread_communicator_test.cpp world_test.cpp
  LIBRARIES shardboost_dist shardboost_run)

if(SHARDBOOST_HAS_NCCL)
  set(packages ${CMAKE_CURRENT_BINARY_DIR}/packages)
  add_library(nccl_stand_in SHARED nccl_stand_in.cpp)
  target_include_directories(nccl_stand_in PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_include_directories(nccl_stand_in SYSTEM PRIVATE ${NCCL_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(nccl_stand_in PROPERTIES
    OUTPUT_NAME nccl SOVERSION 2 LIBRARY_OUTPUT_DIRECTORY ${packages}/nvidia/nccl/lib)

  shardboost_tests(nccl SOURCES nccl_test.cpp LIBRARIES shardboost_dist ${CMAKE_DL_LIBS})
  target_compile_definitions(nccl_tests PRIVATE SHARDBOOST_STAND_IN_PACKAGES="${packages}")
  add_dependencies(nccl_tests nccl_stand_in)
endif()

if(SHARDBOOST_HAS_MPI)
  add_executable(mpi_tests mpi_world_test.cpp)
  target_link_libraries(mpi_tests PRIVATE shardboost_dist GTest::gtest MPI::MPI_CXX)
  set_target_properties(mpi_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  set(three_ranks ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3 $<TARGET_FILE:mpi_tests>)
  add_test(NAME mpi COMMAND ${three_ranks} --gtest_filter=MpiRanks.*)
  add_test(NAME mpi_of_the_caller COMMAND ${three_ranks} --gtest_filter=MpiRanks.Gather* --start-mpi)
  add_test(NAME mpi_deadline COMMAND ${three_ranks} --gtest_filter=SilentMpiRank.*)
  set_tests_properties(mpi_deadline PROPERTIES PASS_REGULAR_EXPRESSION "rank 1 on [^ ]+ was silent for 1 s")
  add_test(NAME mpi_failure COMMAND ${three_ranks} --gtest_filter=FailedMpiRank.*)
  set_tests_properties(mpi_failure PROPERTIES PASS_REGULAR_EXPRESSION "rank 1 on [^ ]+: its GPU failed")

  # Tests may run as root and on fewer cores than ranks, and Open MPI does not free all that it takes.
  set(mpi_environment
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    ASAN_OPTIONS=detect_leaks=0)
  set_tests_properties(mpi mpi_of_the_caller mpi_deadline mpi_failure PROPERTIES ENVIRONMENT "${mpi_environment}" TIMEOUT 120)
else()
  target_sources(dist_tests PRIVATE no_mpi_test.cpp)
endif()

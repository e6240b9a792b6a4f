shardboost_component(core
  communicator.cpp)
target_include_directories(shardboost_core PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(shardboost_core PUBLIC fmt::fmt PRIVATE Boost::headers OpenMP::OpenMP_CXX)
add_subdirectory(params)

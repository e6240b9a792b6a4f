find_package(Eigen3 3.4 REQUIRED NO_MODULE)

shardboost_component(search
  built_in.cpp
  dimension.cpp
  elimination.cpp
  ensemble.cpp
  findings.cpp
  gaussian_process.cpp
  gp_sampler.cpp
  history.cpp
  places.cpp
  sampler.cpp
  space.cpp
  strategy.cpp
  tpe.cpp)
target_link_libraries(shardboost_search PUBLIC shardboost_core PRIVATE Eigen3::Eigen)

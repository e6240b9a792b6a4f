shardboost_component(search
  dimension.cpp
  elimination.cpp
  history.cpp
  outputs.cpp
  sampler.cpp
  search.cpp
  space.cpp
  tpe.cpp
  tpe_density.cpp
  winner.cpp)
target_link_libraries(shardboost_search PUBLIC shardboost_core PRIVATE shardboost_io)

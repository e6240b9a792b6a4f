shardboost_component(search
  dimension.cpp
  elimination.cpp
  history.cpp
  sampler.cpp
  space.cpp
  strategy.cpp
  tpe.cpp)
target_link_libraries(shardboost_search PUBLIC shardboost_core)

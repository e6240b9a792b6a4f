find_package(nlohmann_json 3 REQUIRED)

shardboost_component(search
  checkpoint_file.cpp
  checkpoint_store.cpp
  checkpoints.cpp
  coordinator.cpp
  data_identity.cpp
  dimension.cpp
  elimination.cpp
  encoding.cpp
  history.cpp
  identity.cpp
  journal.cpp
  long_run.cpp
  outputs.cpp
  pruner.cpp
  sampler.cpp
  search.cpp
  space.cpp
  stored_rules.cpp
  strategy.cpp
  sweep_folder.cpp
  sweep_report.cpp
  tpe.cpp
  tpe_density.cpp
  winner.cpp
  worker.cpp)
target_link_libraries(shardboost_search
  PUBLIC shardboost_core shardboost_dist shardboost_io
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

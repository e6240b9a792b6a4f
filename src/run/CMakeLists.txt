find_package(nlohmann_json 3 REQUIRED)
# Used as headers alone, so that the program needs no toml++ where it runs.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

shardboost_component(run
  arrays.cpp
  blend.cpp
  config.cpp
  cores.cpp
  data_source.cpp
  destinations.cpp
  devices.cpp
  option_table.cpp
  options.cpp
  placement.cpp
  refit.cpp
  runner.cpp
  scheduler.cpp
  search.cpp
  select.cpp
  spec.cpp
  spread_jobs.cpp
  survey.cpp
  sweep.cpp
  training.cpp
  units.cpp
  store/checkpoint_store.cpp
  store/checkpoints.cpp
  store/encoding.cpp
  store/identity.cpp
  store/journal.cpp
  store/sweep_folder.cpp)
target_include_directories(shardboost_run SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_compile_definitions(shardboost_run PRIVATE TOML_FLOAT_CHARCONV=1)  # the shortest digits that read back
target_link_libraries(shardboost_run
  PUBLIC shardboost_core shardboost_cpu shardboost_cuda shardboost_dist shardboost_io shardboost_search
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)

# What the libraries add: threads that keep their devices and tables between calls.
add_library(shardboost_pool STATIC
  pool/callbacks.cpp
  pool/frame_columns.cpp
  pool/labels.cpp
  pool/pool.cpp
  pool/prediction.cpp
  pool/process.cpp
  pool/trial_queue.cpp
  pool/worker_threads.cpp)
target_link_libraries(shardboost_pool PUBLIC shardboost_run PRIVATE Threads::Threads)

find_package(nlohmann_json 3 REQUIRED)
# Used as headers alone, so that the program needs no toml++ where it runs.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)

shardboost_component(cli
  agreement.cpp
  config.cpp
  console.cpp
  cv.cpp
  destinations.cpp
  dispatch.cpp
  doctor.cpp
  export.cpp
  flag_advice.cpp
  flag_forms.cpp
  flags.cpp
  inspect.cpp
  json.cpp
  label_search.cpp
  lone_trial.cpp
  option_table.cpp
  options.cpp
  predict.cpp
  progress.cpp
  report.cpp
  search_log.cpp
  select.cpp
  signals.cpp
  summary.cpp
  sweep.cpp
  sweep_options.cpp
  table_flags.cpp
  table_supply.cpp
  toml_file.cpp
  train.cpp
  units.cpp
  workbench.cpp)
target_include_directories(shardboost_cli SYSTEM PRIVATE ${TOMLPLUSPLUS_INCLUDE_DIR})
target_link_libraries(shardboost_cli
  PUBLIC shardboost_core shardboost_dist shardboost_rig shardboost_search
  PRIVATE shardboost_cpu shardboost_cuda shardboost_io
          Boost::program_options nlohmann_json::nlohmann_json)
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_DEFINITIONS
  "SHARDBOOST_VERSION=\"${PROJECT_VERSION}\";SHARDBOOST_HAS_CUDA=$<BOOL:${SHARDBOOST_HAS_CUDA}>;SHARDBOOST_HAS_NCCL=$<BOOL:${SHARDBOOST_HAS_NCCL}>")
set_source_files_properties(config.cpp PROPERTIES COMPILE_DEFINITIONS TOML_ENABLE_FORMATTERS=0)

add_executable(shardboost main.cpp)
target_link_libraries(shardboost PRIVATE shardboost_cli)
set_target_properties(shardboost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

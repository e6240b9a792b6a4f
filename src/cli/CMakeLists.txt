find_package(nlohmann_json 3 REQUIRED)

shardboost_component(cli
  agreement.cpp
  console.cpp
  dispatch.cpp
  doctor.cpp
  export.cpp
  flags.cpp
  inspect.cpp
  predict.cpp
  signals.cpp
  summary.cpp
  training.cpp)
target_link_libraries(shardboost_cli PUBLIC shardboost_run PRIVATE Boost::program_options nlohmann_json::nlohmann_json)
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_DEFINITIONS
  "SHARDBOOST_VERSION=\"${PROJECT_VERSION}\";SHARDBOOST_HAS_CUDA=$<BOOL:${SHARDBOOST_HAS_CUDA}>;SHARDBOOST_HAS_NCCL=$<BOOL:${SHARDBOOST_HAS_NCCL}>")

add_executable(shardboost main.cpp)
target_link_libraries(shardboost PRIVATE shardboost_cli)
set_target_properties(shardboost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

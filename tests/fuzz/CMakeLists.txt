# A project of its own, since libFuzzer needs clang and every line that it steers must be instrumented.
cmake_minimum_required(VERSION 3.22)
project(shardboost_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

cmake_path(SET src NORMALIZE ${PROJECT_SOURCE_DIR}/../../src)
include_directories(${src} ${src}/../include)
link_libraries(fmt::fmt nlohmann_json::nlohmann_json ZLIB::ZLIB zstd utf8proc ${CMAKE_DL_LIBS})
add_compile_options(-O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

file(GLOB_RECURSE core CONFIGURE_DEPENDS ${src}/core/*.cpp)
add_library(core STATIC ${core})

file(GLOB io CONFIGURE_DEPENDS ${src}/io/*.cpp ${src}/io/table/*.cpp ${src}/io/text/*.cpp ${src}/io/model/import*.cpp)
add_library(readers STATIC ${io} ${src}/io/model/model_file.cpp table_checks.cpp)
target_link_libraries(readers PUBLIC core)

# One function reads every kind of model, so those fuzzers differ only in their seeds.
foreach(reader text libsvm model lightgbm xgboost)
  string(REGEX REPLACE "lightgbm|xgboost" model source ${reader})
  add_executable(fuzz_${reader} ${source}_fuzzer.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE readers)
endforeach()

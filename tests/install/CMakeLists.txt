# A project of a user's, which knows shardboost only as it is installed.
cmake_minimum_required(VERSION 3.22)
project(user LANGUAGES C CXX)

find_package(shardboost 0.1 REQUIRED)

add_executable(train_in_c ../../src/capi/example.c)
add_executable(predict_in_cpp predict.cpp)
target_compile_features(predict_in_cpp PRIVATE cxx_std_20)
target_link_libraries(train_in_c PRIVATE shardboost::shardboost)
target_link_libraries(predict_in_cpp PRIVATE shardboost::shardboost)

shardboost_tests(search
  SOURCES checkpoint_test.cpp identity_test.cpp search_test.cpp space_test.cpp tpe_test.cpp
  LIBRARIES shardboost_search shardboost_cpu)

shardboost_tests(search SOURCES conclusion_test.cpp gp_test.cpp space_test.cpp tpe_test.cpp LIBRARIES shardboost_search)

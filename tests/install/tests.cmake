add_test(NAME Install.RunsInAnEmptyFolder COMMAND ${CMAKE_CURRENT_LIST_DIR}/install.sh ${PROJECT_BINARY_DIR})

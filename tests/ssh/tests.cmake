hone_python_test(ssh ssh_test)
set_property(TEST ssh_test PROPERTY ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/pool)

hone_python_test(slurm slurm_test)
set_property(TEST slurm_test PROPERTY ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests/pool)

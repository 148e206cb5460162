hone_python_test(slurm slurm_test)

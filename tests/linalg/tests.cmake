hone_python_test(linalg interface_test ${HONE_VENV_PYTHON})
hone_python_test(linalg results_test ${HONE_VENV_PYTHON})

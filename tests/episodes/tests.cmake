hone_python_test(episodes mcp_test ${HONE_VENV_PYTHON})

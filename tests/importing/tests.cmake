foreach(module file_test definition_test drop_in_test profile_test baseline_test)
  hone_python_test(importing ${module} ${HONE_VENV_PYTHON})
endforeach()

foreach(problem qr prefixsum)
  add_test(NAME KernelGuard.Accepts/${problem}
           COMMAND ${CMAKE_CURRENT_LIST_DIR}/kernelguard.sh $<TARGET_FILE:hone>
                   ${PROJECT_SOURCE_DIR}/.deps/venv/bin/kernelguard ${problem})
endforeach()
hone_python_test(export export_test)
hone_python_test(export launcher_test)
hone_python_test(export gpu_export_test)
hone_python_test(export package_test ${HONE_VENV_PYTHON})

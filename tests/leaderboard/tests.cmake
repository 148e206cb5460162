foreach(problem qr prefixsum)
  add_test(NAME KernelGuard.Accepts/${problem}
           COMMAND ${CMAKE_CURRENT_LIST_DIR}/kernelguard.sh $<TARGET_FILE:hone>
                   ${PROJECT_SOURCE_DIR}/.deps/venv/bin/kernelguard ${problem})
endforeach()
hone_python_test(leaderboard export_test)
hone_python_test(leaderboard launcher_test)

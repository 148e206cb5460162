set(data share/hone)
install(TARGETS hone RUNTIME DESTINATION bin)
install(TARGETS hone_torch LIBRARY DESTINATION ${data}/bin)
install(DIRECTORY kernels prompts templates docs DESTINATION ${data})
install(FILES README.md config.yaml DESTINATION ${data})
install(FILES scripts/completion.bash DESTINATION share/bash-completion/completions RENAME hone)

# Without a toolkit, scripts/install has put NVIDIA's wheels in the checkout, which an installed hone must outlive.
cmake_path(IS_PREFIX PROJECT_SOURCE_DIR ${HONE_CUDA_ROOT} cuda_is_in_checkout)
if(cuda_is_in_checkout)
  install(DIRECTORY ${HONE_CUDA_ROOT}/ DESTINATION ${data}/cuda PATTERN "*.a" EXCLUDE PATTERN "*.alt.so*" EXCLUDE)
endif()
install(PROGRAMS .deps/bin/nvdisasm DESTINATION ${data}/bin OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The hone project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Makes GPU kernels faster overnight")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${HONE_CUDA_ROOT}/lib)
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)  # for the emulator
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openssh-client, python3, slurm-client")
include(CPack)

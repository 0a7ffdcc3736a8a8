# `cmake --install BUILD --component runtime` installs the runtime as a C++ library of its own.
include(CMakePackageConfigHelpers)

set(package_folder lib/cmake/Treadle)
set_target_properties(treadle_runtime PROPERTIES EXPORT_NAME runtime)
set_target_properties(treadle_support PROPERTIES EXPORT_NAME support)
target_compile_features(treadle_runtime PUBLIC cxx_std_20)
write_basic_package_version_file(TreadleConfigVersion.cmake COMPATIBILITY SameMinorVersion)

install(TARGETS treadle_runtime treadle_support EXPORT treadle_targets
  ARCHIVE DESTINATION lib COMPONENT runtime INCLUDES DESTINATION include)
if(TARGET treadle_mpi)
  install(TARGETS treadle_mpi LIBRARY DESTINATION lib COMPONENT runtime)
endif()
install(EXPORT treadle_targets NAMESPACE Treadle:: FILE TreadleTargets.cmake
  DESTINATION ${package_folder} COMPONENT runtime)
install(FILES cmake/TreadleConfig.cmake ${PROJECT_BINARY_DIR}/TreadleConfigVersion.cmake
  DESTINATION ${package_folder} COMPONENT runtime)
install(FILES include/treadle/abi.h include/treadle/runtime.h
  DESTINATION include/treadle COMPONENT runtime)
install(DIRECTORY include/treadle/runtime DESTINATION include/treadle COMPONENT runtime)

# The examples are built against an installation, as a user's project would be.
if(TREADLE_TESTS AND NOT TREADLE_SANITIZE)
  set(prefix ${PROJECT_BINARY_DIR}/runtime-package)
  find_program(TREADLE_NVCC nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
  add_test(NAME RuntimePackage.Installs
    COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --component runtime --prefix ${prefix})
  add_test(NAME RuntimePackage.BuildsAndRunsTheExample
    COMMAND ${CMAKE_CTEST_COMMAND}
      --build-and-test ${PROJECT_SOURCE_DIR}/examples/runtime ${prefix}/examples
      --build-generator ${CMAKE_GENERATOR}
      --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
      --test-command tasks)
  set_tests_properties(RuntimePackage.Installs PROPERTIES FIXTURES_SETUP runtime_package)
  set_tests_properties(RuntimePackage.BuildsAndRunsTheExample PROPERTIES
    FIXTURES_REQUIRED runtime_package PASS_REGULAR_EXPRESSION "the sum is 3000000\n")

  # CTest lists a disabled test among those that did not run.
  add_test(NAME RuntimePackage.BuildsTheCudaExample
    COMMAND ${CMAKE_CTEST_COMMAND}
      --build-and-test ${PROJECT_SOURCE_DIR}/examples/runtime ${prefix}/cuda-examples
      --build-generator ${CMAKE_GENERATOR} --build-target saxpy
      --build-options -DCMAKE_PREFIX_PATH=${prefix} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
        -DCMAKE_CUDA_COMPILER=${TREADLE_NVCC})
  add_test(NAME RuntimePackage.RunsTheCudaExample
    COMMAND sh -c "test -e /dev/nvidiactl || test -e /dev/dxg || exec echo needs a GPU; exec \"$0\""
      ${prefix}/cuda-examples/saxpy)
  set_tests_properties(RuntimePackage.BuildsTheCudaExample PROPERTIES
    FIXTURES_REQUIRED runtime_package FIXTURES_SETUP cuda_example)
  set_tests_properties(RuntimePackage.RunsTheCudaExample PROPERTIES FIXTURES_REQUIRED cuda_example
    SKIP_REGULAR_EXPRESSION "needs a GPU" PASS_REGULAR_EXPRESSION "y is 101 to 101\n")
  if(NOT TREADLE_NVCC)
    set_tests_properties(RuntimePackage.BuildsTheCudaExample RuntimePackage.RunsTheCudaExample
      PROPERTIES DISABLED ON)
  endif()
endif()

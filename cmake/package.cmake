# What a wheel holds besides python/treadle. `make wheel` then has auditwheel add the shared
# libraries that a machine without the build's packages would lack.

install(TARGETS treadle_python treadle_cli treadle_realm
  LIBRARY DESTINATION treadle COMPONENT wheel
  RUNTIME DESTINATION treadle/bin COMPONENT wheel
  ARCHIVE DESTINATION treadle/lib COMPONENT wheel)
if(TARGET treadle_mpi)
  install(TARGETS treadle_mpi LIBRARY DESTINATION treadle/lib COMPONENT wheel)
endif()
install(DIRECTORY include DESTINATION treadle COMPONENT wheel)
install(DIRECTORY bench DESTINATION treadle COMPONENT wheel FILES_MATCHING
  PATTERN *.py PATTERN *.c PATTERN *.csv PATTERN __pycache__ EXCLUDE)

if(TREADLE_TESTS AND NOT TREADLE_SANITIZE)
  add_test(NAME RunPaths.LeaveOutTheWorkingFolder
    COMMAND ${CMAKE_READELF} -d $<TARGET_FILE:treadle_python> $<TARGET_FILE:treadle_cli>)
  set_tests_properties(RunPaths.LeaveOutTheWorkingFolder PROPERTIES
    FAIL_REGULAR_EXPRESSION "path: .:|::|:.\n")
endif()

if(NOT SKBUILD)
  return()
endif()

# Adds the licence in `file`, if this system has it, as `name`.
function(treadle_add_licence name file)
  if(EXISTS ${file})
    file(REAL_PATH ${file} file)
    install(FILES ${file} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/others RENAME ${name}
      COMPONENT wheel)
  endif()
endfunction()

treadle_add_licence(NOTICE ${CMAKE_CURRENT_LIST_DIR}/wheel_notice.txt)
foreach(library IN ITEMS cli11 fmt gmp graphviz isl xxhash yaml-cpp)
  treadle_add_licence(${library} /usr/share/doc/lib${library}-dev/copyright)
endforeach()
treadle_add_licence(nlohmann-json /usr/share/doc/nlohmann-json3-dev/copyright)
foreach(licence IN ITEMS GPL-3 LGPL-3)
  treadle_add_licence(${licence} /usr/share/common-licenses/${licence})
endforeach()
file(GLOB nanobind_licence ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
treadle_add_licence(nanobind "${nanobind_licence}")
# Its licence stands at the top of its headers.
treadle_add_licence(robin-map ${nanobind_ROOT}/../ext/robin_map/include/tsl/robin_map.h)

# Its users see only its own headers, which need no more than C++17.
treadle_library(realm LINKS treadle_runtime)
set(headers ${PROJECT_SOURCE_DIR}/include/treadle/realm)
target_include_directories(treadle_realm PUBLIC
  $<BUILD_INTERFACE:${headers}> $<INSTALL_INTERFACE:include/treadle/realm>)
target_compile_features(treadle_realm PUBLIC cxx_std_17)
set_target_properties(treadle_realm PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(TARGET realm_test)
  set_target_properties(realm_test PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/lib)
  get_target_property(definitions runtime_test COMPILE_DEFINITIONS)
  target_compile_definitions(realm_test PRIVATE ${definitions})
  add_test(NAME RealmHeaders.RefuseWhatIsLeftOut COMMAND ${CMAKE_CXX_COMPILER} -std=c++17
    -fsyntax-only -I${headers} ${PROJECT_SOURCE_DIR}/tests/realm/refused/by_field.cpp)
  set_tests_properties(RealmHeaders.RefuseWhatIsLeftOut PROPERTIES
    PASS_REGULAR_EXPRESSION "Treadle leaves out partitioning by field")
endif()

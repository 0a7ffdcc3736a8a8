# Lets `target`, and what links it, include the current folder's headers and the public ones. Each
# folder is reached through an include directory of its own, which holds one link to it.
function(treadle_expose_folder target)
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  string(REPLACE treadle_ "" name ${target})
  set(visible ${PROJECT_BINARY_DIR}/visible/${name})
  cmake_path(GET folder PARENT_PATH parent)
  file(MAKE_DIRECTORY ${visible}/${parent})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${visible}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${visible}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endfunction()

# Gives `target` the same run path in the build as when it is installed: the further arguments, and
# the folders of its libraries. Otherwise CMake pads the build's with empty entries, which make the
# loader search the working folder.
function(treadle_run_path target)
  set_target_properties(${target} PROPERTIES
    INSTALL_RPATH "${ARGN}" INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
endfunction()

# Makes each further argument, a file, "embedded/<file name>.inc": a string literal to #include.
function(treadle_embed target)
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file FILENAME file_name)
    file(READ ${file} text)
    file(CONFIGURE OUTPUT embedded/${file_name}.inc CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  endforeach()
endfunction()

# treadle_library(NAME [USES folder...] [LINKS library...] [EMBED file...] [RECURSE])
#
# Builds the current folder's sources as treadle_NAME, and tests/<folder>/*.cpp as NAME_test.
# A library sees the headers of the folders that it USES and no others.
function(treadle_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RECURSE" "" "USES;LINKS;EMBED")
  set(target treadle_${name})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  set(glob GLOB)
  if(arg_RECURSE)
    set(glob GLOB_RECURSE)
  endif()

  file(${glob} sources CONFIGURE_DEPENDS *.cpp)
  add_library(${target} STATIC ${sources})
  list(TRANSFORM arg_USES PREPEND treadle_)
  treadle_expose_folder(${target})
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_LINKS})

  treadle_embed(${target} ${arg_EMBED})

  file(${glob} tests CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${folder}/*.cpp)
  if(TREADLE_TESTS AND tests)
    add_executable(${name}_test ${tests})
    target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(${name}_test PRIVATE ${target} ${arg_LINKS} GTest::gmock GTest::gtest_main)
    set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    # Optimising a test would take longer than running it.
    target_compile_options(${name}_test PRIVATE -O0)
    add_dependencies(cpp_tests ${name}_test)
    gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST)
  endif()
endfunction()

include(GoogleTest)

# One libFuzzer program for all the parsers. Those that lie in large libraries are compiled again
# here, alone.
set(parsers driver/options.cpp frontend/python/numpy/subscripts.cpp mesh/grid.cpp realm/cmdline.cpp
  regions/description.cpp targets/cuda/architectures.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(treadle_fuzz ${sources} ${parsers})
target_include_directories(treadle_fuzz PRIVATE
  ${PROJECT_SOURCE_DIR}/include/treadle/realm ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(treadle_fuzz PRIVATE treadle_ir treadle_chiplet nlohmann_json::nlohmann_json)
target_compile_options(treadle_fuzz PRIVATE -fsanitize=fuzzer)
target_link_options(treadle_fuzz PRIVATE -fsanitize=fuzzer)
set_target_properties(treadle_fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(cpp_tests treadle_fuzz)

# Each seed, and a few hundred changes of them that are the same on every run.
file(GLOB folders CONFIGURE_DEPENDS seeds/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  file(GLOB seeds CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*)
  list(JOIN seeds "," seeds)
  add_test(NAME Fuzz.${name} WORKING_DIRECTORY ${folder}
    COMMAND treadle_fuzz --target=${name} -seed_inputs=${seeds} -seed=1 -runs=300 -timeout=60
      -artifact_prefix=${CMAKE_CURRENT_BINARY_DIR}/${name}-)
endforeach()

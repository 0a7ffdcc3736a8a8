# The `treadle` command. A subcommand is one file, and one line in commands.h and in main.cpp.
find_package(CLI11 REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(treadle_cli ${sources})
treadle_expose_folder(treadle_cli)
target_link_libraries(treadle_cli PRIVATE
  treadle_mesh
  treadle_runtime_bench CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(treadle_cli treadle_simulator_root treadle_standalone_runtime)
target_compile_definitions(treadle_cli PRIVATE TREADLE_VERSION="${PROJECT_VERSION}"
  TREADLE_CLANG="${TREADLE_CLANG}")
treadle_run_path(treadle_cli $ORIGIN/../lib)
set_target_properties(treadle_cli PROPERTIES
  OUTPUT_NAME treadle RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# `treadle config` names bin/, include/ and lib/, which lie alike in the build and in a wheel.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)

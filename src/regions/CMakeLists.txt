treadle_library(regions USES driver LINKS nlohmann_json::nlohmann_json)

# What the programs of `treadle cc` load. It lies beside the command.
add_library(treadle_regions_library MODULE library/entry.cpp)
target_link_libraries(treadle_regions_library PRIVATE treadle_regions)
target_link_options(treadle_regions_library PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map
  LINKER:--wrap=__cxa_atexit LINKER:--as-needed LINKER:--disable-new-dtags)
# CMake pads a build's own RPATH with empty entries, which stand for the working folder.
set_target_properties(treadle_regions_library PROPERTIES OUTPUT_NAME treadle_regions
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH $ORIGIN/../lib
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)

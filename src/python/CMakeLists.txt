# The extension, treadle._native. With links to the package's Python files beside it, the build
# folder's python/ can stand on PYTHONPATH.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(treadle_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
set_source_files_properties(numpy_import.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
treadle_expose_folder(treadle_python)
target_link_libraries(treadle_python PRIVATE
  treadle_inspect treadle_standalone treadle_mesh treadle_frontend_python treadle_nanobind)
target_compile_definitions(treadle_python PRIVATE TREADLE_VERSION="${PROJECT_VERSION}")
treadle_run_path(treadle_python $ORIGIN/lib)
# Nothing but the module's entry point is exported, so no other extension's libraries meet ours.
target_link_options(treadle_python PRIVATE LINKER:--exclude-libs,ALL)
# A fork waits for these: see forks.h.
foreach(name __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort dlopen dlclose)
  target_link_options(treadle_python PRIVATE LINKER:--wrap=${name})
endforeach()
set_target_properties(treadle_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${TREADLE_PACKAGE_DIR})

file(GLOB scripts CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/treadle/*.py*)
file(MAKE_DIRECTORY ${TREADLE_PACKAGE_DIR})
foreach(script IN LISTS scripts ITEMS ${PROJECT_SOURCE_DIR}/bench
    ${PROJECT_BINARY_DIR}/bin ${PROJECT_BINARY_DIR}/lib)
  cmake_path(GET script FILENAME name)
  file(CREATE_LINK ${script} ${TREADLE_PACKAGE_DIR}/${name} SYMBOLIC)
endforeach()

# treadle-cc, the program behind `treadle cc`. Without Clang 19 its target builds nothing.
set(llvm_roots /usr/lib/llvm-19 /usr/lib64/llvm19)
find_path(TREADLE_CLANG_INCLUDE clang/AST/ASTContext.h PATHS ${llvm_roots} PATH_SUFFIXES include
  NO_CMAKE_SYSTEM_PATH)
cmake_path(GET TREADLE_CLANG_INCLUDE PARENT_PATH root)
find_program(TREADLE_CLANG clang PATHS ${root}/bin NO_DEFAULT_PATH)
find_library(TREADLE_CLANG_LIBRARY libclang-cpp.so.19.1 PATHS ${root}/lib ${root}/lib64 NO_DEFAULT_PATH)
find_library(TREADLE_LLVM_LIBRARY LLVM-19 PATHS ${root}/lib ${root}/lib64 NO_DEFAULT_PATH)
if(NOT (TREADLE_CLANG AND TREADLE_CLANG_LIBRARY AND TREADLE_LLVM_LIBRARY
    AND EXISTS ${root}/include/llvm/Config/llvm-config.h))
  message(STATUS "Clang 19's libraries were not found: there will be no `treadle cc`")
  add_custom_target(treadle_cc)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS graph/*.cpp)
add_library(treadle_frontend_c STATIC ${sources})
treadle_expose_folder(treadle_frontend_c)
treadle_embed(treadle_frontend_c ${PROJECT_SOURCE_DIR}/src/regions/stub.h)
target_link_libraries(treadle_frontend_c PUBLIC treadle_regions)
# A false alarm inside fmt 9.
target_compile_options(treadle_frontend_c PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-stringop-overflow>)

file(GLOB sources CONFIGURE_DEPENDS clang/*.cpp)
add_executable(treadle_cc ${sources})
target_include_directories(treadle_cc SYSTEM PRIVATE ${root}/include)
target_link_libraries(treadle_cc PRIVATE
  treadle_frontend_c ${TREADLE_CLANG_LIBRARY} ${TREADLE_LLVM_LIBRARY})
target_compile_definitions(treadle_cc PRIVATE TREADLE_CLANG="${TREADLE_CLANG}"
  TREADLE_REGIONS_LIBRARY="$<TARGET_FILE_NAME:treadle_regions_library>")
# Its time goes into Clang's own code, and optimising Clang's headers would take a minute.
target_compile_options(treadle_cc PRIVATE -O0)
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(treadle_cc PRIVATE <clang/AST/Attr.h> <clang/AST/StmtOpenMP.h>)
endif()
target_link_options(treadle_cc PRIVATE LINKER:--disable-new-dtags)
set_target_properties(treadle_cc PROPERTIES OUTPUT_NAME treadle-cc
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin INSTALL_RPATH "$ORIGIN/../lib;${root}/lib"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(treadle_cc treadle_regions_library)
install(TARGETS treadle_cc treadle_regions_library DESTINATION treadle/bin COMPONENT wheel)

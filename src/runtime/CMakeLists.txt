file(GLOB kernels CONFIGURE_DEPENDS cuda/kernels/*)
treadle_library(runtime RECURSE USES support EMBED ${kernels}
  LINKS ${CMAKE_DL_LIBS} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# Treadle needs no toolkit. Where there is one, operations become NVTX ranges, and a test compares
# our declarations with cuda.h.
find_path(TREADLE_CUDA_INCLUDE cuda.h HINTS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda
  PATH_SUFFIXES include)
if(TREADLE_CUDA_INCLUDE)
  target_include_directories(treadle_runtime SYSTEM PRIVATE ${TREADLE_CUDA_INCLUDE})
  if(TARGET runtime_test)
    target_include_directories(runtime_test SYSTEM PRIVATE ${TREADLE_CUDA_INCLUDE})
  endif()
endif()

# Only this module links to MPI, and no package carries MPI itself: the user's own keeps working.
find_package(MPI QUIET COMPONENTS C)
if(MPI_C_FOUND)
  add_library(treadle_mpi MODULE mpi/collectives.c mpi/start.c mpi/transport.c)
  set_target_properties(treadle_mpi PROPERTIES
    UNITY_BUILD OFF LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_link_libraries(treadle_mpi PRIVATE MPI::MPI_C)
  treadle_run_path(treadle_mpi)
  add_dependencies(treadle_runtime treadle_mpi)
endif()
if(TARGET runtime_test)
  set_target_properties(runtime_test PROPERTIES BUILD_RPATH ${PROJECT_BINARY_DIR}/lib)
  target_compile_definitions(runtime_test PRIVATE
    TREADLE_MPI_LAUNCHER="$<$<BOOL:${MPI_C_FOUND}>:${MPIEXEC_EXECUTABLE}>")
endif()

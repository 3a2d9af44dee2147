file(GLOB sources CONFIGURE_DEPENDS *.cpp drivers/*.cpp)
add_executable(benchdnn ${sources})
target_include_directories(benchdnn PRIVATE .)
target_link_libraries(benchdnn PRIVATE anydnn fmt::fmt TBB::tbb ${CMAKE_DL_LIBS})
target_precompile_headers(benchdnn PRIVATE workload.hpp <algorithm> <cmath>)
# The reference's inner loop is written for the vectoriser, which a sanitizer would hinder.
set_source_files_properties(reference_conv.cpp reference_product.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fopenmp-simd;-fno-sanitize=all")

# Headers only: the driver and the peers are opened at run time.
if(ANYDNN_CUDA AND CUDAToolkit_FOUND)
  target_sources(benchdnn PRIVATE cuda/graph_stopwatch.cpp)
  target_include_directories(benchdnn SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(benchdnn PRIVATE BENCHDNN_WITH_CUDA)
  foreach(tool host_overhead dp4a_peak)
    add_executable(${tool} cuda/${tool}.cpp)
    target_include_directories(${tool} SYSTEM PRIVATE . ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(${tool} PRIVATE anydnn fmt::fmt ${CMAKE_DL_LIBS})
  endforeach()

  find_path(CUBLASLT_INCLUDE_DIR cublasLt.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(CUBLASLT_INCLUDE_DIR)
    target_sources(benchdnn PRIVATE cuda/cublaslt.cpp)
    target_include_directories(benchdnn SYSTEM PRIVATE ${CUBLASLT_INCLUDE_DIR})
    target_compile_definitions(benchdnn PRIVATE BENCHDNN_WITH_CUBLASLT)
  endif()

  find_path(CUDNN_INCLUDE_DIR cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  if(CUDNN_INCLUDE_DIR)
    target_sources(benchdnn PRIVATE cuda/cudnn.cpp cuda/cudnn_conv.cpp)
    target_include_directories(benchdnn SYSTEM PRIVATE ${CUDNN_INCLUDE_DIR})
    target_compile_definitions(benchdnn PRIVATE BENCHDNN_WITH_CUDNN)
  endif()
endif()
add_subdirectory(cpu)
add_subdirectory(ocl)
install(TARGETS benchdnn)

# --batch finds the suites by their bare names, in the build folder and once installed.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/inputs ${PROJECT_BINARY_DIR}/inputs SYMBOLIC)
install(DIRECTORY inputs DESTINATION share/anydnn)

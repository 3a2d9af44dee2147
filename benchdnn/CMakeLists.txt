file(GLOB sources CONFIGURE_DEPENDS *.cpp cli/*.cpp check/*.cpp reference/*.cpp run/*.cpp drivers/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(engine|graph_stopwatch).cpp$")
# The tests link these objects with an engine of their own.
add_library(benchdnn_objects OBJECT ${sources})
target_include_directories(benchdnn_objects PUBLIC . $<TARGET_PROPERTY:anydnn,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(benchdnn_objects PUBLIC fmt::fmt TBB::tbb ${CMAKE_DL_LIBS})
add_executable(benchdnn cli/engine.cpp)
target_link_libraries(benchdnn PRIVATE benchdnn_objects anydnn)
target_precompile_headers(benchdnn_objects PRIVATE run/workload.hpp <algorithm> <cmath>)
# The reference's inner loop is written for the vectoriser, which a sanitizer would hinder.
set_source_files_properties(reference/conv.cpp reference/product.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS "-O3;-ffp-contract=fast;-fopenmp-simd;-fno-sanitize=all")

# Headers only: the driver and the peers are opened at run time.
if(ANYDNN_CUDA AND CUDAToolkit_FOUND)
  target_sources(benchdnn_objects PRIVATE run/graph_stopwatch.cpp)
  target_include_directories(benchdnn_objects SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(benchdnn_objects PRIVATE BENCHDNN_WITH_CUDA)
  foreach(tool host_overhead dp4a_peak)
    add_executable(${tool} tools/${tool}.cpp)
    target_include_directories(${tool} SYSTEM PRIVATE . ${CUDAToolkit_INCLUDE_DIRS})
    target_link_libraries(${tool} PRIVATE anydnn fmt::fmt ${CMAKE_DL_LIBS})
  endforeach()
endif()
add_executable(new_shapes tools/new_shapes.cpp)
target_link_libraries(new_shapes PRIVATE anydnn fmt::fmt)
add_subdirectory(peers)
install(TARGETS benchdnn)

# --batch finds the suites by their bare names, in the build folder and once installed.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/inputs ${PROJECT_BINARY_DIR}/inputs SYMBOLIC)
install(DIRECTORY inputs DESTINATION share/anydnn)

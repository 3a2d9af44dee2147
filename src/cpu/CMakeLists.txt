# Highway is used through its headers alone. Each file in simd/targets compiles the kernels for one instruction set.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
target_sources(anydnn_objects PRIVATE ${sources})
target_include_directories(anydnn_objects SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
file(GLOB kernels simd/targets/*.cpp)
set_source_files_properties(${kernels} TARGET_DIRECTORY anydnn_objects PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Highway 1.0's NEON types insist on this extension. No kernel uses its instructions.
  set_source_files_properties(simd/targets/neon.cpp TARGET_DIRECTORY anydnn_objects PROPERTIES COMPILE_OPTIONS -march=armv8-a+crypto)
endif()

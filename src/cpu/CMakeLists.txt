# Highway is used through its headers alone. Each file in simd/ compiles the kernels for one instruction set.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.cpp simd/*.cpp)
target_sources(anydnn_objects PRIVATE ${sources})
target_include_directories(anydnn_objects SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})

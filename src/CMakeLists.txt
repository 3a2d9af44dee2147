# The tests link these objects directly, to reach what the shared library hides.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(anydnn_objects OBJECT ${sources})

# A folder's .cpp files are compiled. Its device code, known by its extension, is embedded as text.
macro(add_folder folder)
  file(GLOB_RECURSE host_code CONFIGURE_DEPENDS ${folder}/*.cpp)
  file(GLOB_RECURSE device_code CONFIGURE_DEPENDS ${folder}/*.h ${folder}/*.cl ${folder}/*.cu ${folder}/*.cuh)
  target_sources(anydnn_objects PRIVATE ${host_code})
  list(APPEND kernels ${device_code})
endmacro()
add_folder(common)
add_folder(gpu/common)
set_target_properties(anydnn_objects PROPERTIES
                      POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(anydnn_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include .)
set(gpu_runtime NONE)
set(dependencies fmt::fmt TBB::tbb ${CMAKE_DL_LIBS})
target_precompile_headers(anydnn_objects PRIVATE common/core/implementation.hpp <cmath> <optional>)
add_subdirectory(cpu)

macro(add_backend folder definition)
  add_folder(${folder})
  target_compile_definitions(anydnn_objects PUBLIC ${definition})
endmacro()

if(ANYDNN_CUDA AND CUDAToolkit_FOUND)
  add_backend(gpu/cuda ANYDNN_WITH_CUDA)
  set(gpu_runtime CUDA)
  # Headers only: the driver and NVRTC are opened at run time.
  target_include_directories(anydnn_objects SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
endif()

if(ANYDNN_OPENCL)
  find_package(OpenCL 1.2 GLOBAL)
endif()
if(OpenCL_FOUND)
  add_backend(gpu/ocl ANYDNN_WITH_OCL)
  set(gpu_runtime OCL)
  set_property(TARGET OpenCL::OpenCL APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS CL_TARGET_OPENCL_VERSION=120)
  list(APPEND dependencies OpenCL::OpenCL)
endif()
target_link_libraries(anydnn_objects PUBLIC ${dependencies})

# The flag may also be a compile definition of an enclosing project.
include(CheckCXXSourceCompiles)
get_directory_property(CMAKE_REQUIRED_DEFINITIONS COMPILE_DEFINITIONS)
list(FILTER CMAKE_REQUIRED_DEFINITIONS INCLUDE REGEX "^_GLIBCXX_USE_CXX11_ABI")
list(TRANSFORM CMAKE_REQUIRED_DEFINITIONS PREPEND -D)
get_directory_property(CMAKE_REQUIRED_FLAGS COMPILE_OPTIONS)
list(FILTER CMAKE_REQUIRED_FLAGS INCLUDE REGEX "^-D_GLIBCXX_USE_CXX11_ABI")
check_cxx_source_compiles("#include <string>\nstatic_assert(_GLIBCXX_USE_CXX11_ABI);\nint main() {}"
                          ANYDNN_BUILT_WITH_CXX11_ABI)
configure_file(${PROJECT_SOURCE_DIR}/cmake/anydnn_build.h.in ${PROJECT_BINARY_DIR}/include/anydnn/anydnn_build.h)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp)
add_custom_command(OUTPUT ${embedded} DEPENDS ${kernels} ${PROJECT_SOURCE_DIR}/cmake/embed.cmake VERBATIM
                   COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_SOURCE_DIR} "-DFILES=${kernels}" -DOUTPUT=${embedded}
                           -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
target_sources(anydnn_objects PRIVATE ${embedded})

add_library(anydnn $<TARGET_OBJECTS:anydnn_objects>)
add_library(anydnn::anydnn ALIAS anydnn)
set_target_properties(anydnn PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(anydnn PRIVATE ${dependencies})
if(BUILD_SHARED_LIBS)
  target_link_options(anydnn PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/exports.map)
  set_property(TARGET anydnn PROPERTY LINK_DEPENDS ${PROJECT_SOURCE_DIR}/cmake/exports.map)
endif()
target_compile_features(anydnn PUBLIC cxx_std_20)
target_include_directories(anydnn PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                         $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>
                                         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

# A folder on LD_LIBRARY_PATH in which the library finds the emulator instead of NVIDIA's driver and NVRTC.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(emulator MODULE ${sources})
set(folder ${PROJECT_BINARY_DIR}/emulator)
set_target_properties(emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} OUTPUT_NAME cuda SUFFIX .so.1)
target_include_directories(emulator PRIVATE ..)
target_include_directories(emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(emulator PRIVATE NVRTC_PATH="${CUDA_nvrtc_LIBRARY}")
target_link_libraries(emulator PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
add_custom_command(TARGET emulator POST_BUILD VERBATIM
                   COMMAND ${CMAKE_COMMAND} -E create_symlink libcuda.so.1 ${folder}/libnvrtc.so.${CUDAToolkit_VERSION_MAJOR})

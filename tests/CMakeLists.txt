find_package(GTest REQUIRED)
include(GoogleTest)
# PoCL would compile each kernel a second time, at its first launch.
set(test_environment "ANYDNN_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache" "POCL_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/pocl"
                     POCL_WORK_GROUP_SPECIALIZATION=0)

# Every *_test.cpp is built, but those in a GPU backend's folder only if that backend is.
file(GLOB sources CONFIGURE_DEPENDS api/*_test.cpp core/*_test.cpp primitives/*_test.cpp tools/*_test.cpp cpu/*_test.cpp
                                    examples/examples_test.cpp)
get_target_property(definitions anydnn_objects COMPILE_DEFINITIONS)
foreach(backend cuda ocl)
  string(TOUPPER ANYDNN_WITH_${backend} definition)
  if(definition IN_LIST definitions)
    file(GLOB more CONFIGURE_DEPENDS ${backend}/*_test.cpp)
    list(APPEND sources ${more})
  endif()
endforeach()
add_executable(anydnn_tests ${sources} support/support.cpp)
target_compile_options(anydnn_tests PRIVATE -O0)
target_precompile_headers(anydnn_tests PRIVATE support/program.hpp)
target_include_directories(anydnn_tests PRIVATE .)
target_compile_definitions(anydnn_tests PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(anydnn_tests PRIVATE anydnn_objects GTest::gmock GTest::gtest)
if(TARGET example_models)
  target_sources(anydnn_tests PRIVATE examples/photo_test.cpp examples/transformers_test.cpp examples/vae_test.cpp
                                      ${PROJECT_SOURCE_DIR}/examples/shared/photo.cpp)
  target_include_directories(anydnn_tests PRIVATE ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(anydnn_tests PRIVATE nlohmann_json::nlohmann_json ${STB_LIBRARY} ${EXIF_LIBRARY})
endif()
if(ANYDNN_SANITIZE MATCHES thread)
  target_compile_definitions(anydnn_tests PRIVATE UNDER_TSAN)
endif()
gtest_discover_tests(anydnn_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)

file(GLOB generators CONFIGURE_DEPENDS tools/random/*.cpp)
add_executable(random_problems ${generators})
target_compile_options(random_problems PRIVATE -O0)
target_include_directories(random_problems PRIVATE .)
target_link_libraries(random_problems PRIVATE fmt::fmt)

# Each file in inputs/BACKEND/ is a batch file, which runs on that backend.
file(GLOB batches CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/inputs inputs/*/*)
foreach(batch IN LISTS batches)
  add_test(NAME ${batch} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run_batch ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${batch})
  set_tests_properties(${batch} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
endforeach()

# The programs of host_test.cpp. The one in C++17 takes the headers and the library as a build without CMake would.
add_library(unloaded_plug_in MODULE hosts/unloaded_plug_in.cpp)
target_link_libraries(unloaded_plug_in PRIVATE anydnn)
add_executable(unloading_host hosts/unloading_host.cpp)
target_link_libraries(unloading_host PRIVATE ${CMAKE_DL_LIBS})
add_executable(late_user hosts/late_user.cpp)
set_target_properties(late_user PROPERTIES CXX_STANDARD 17)
target_include_directories(late_user PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include)
target_link_libraries(late_user PRIVATE $<LINK_ONLY:anydnn>)
add_dependencies(anydnn_tests unloaded_plug_in unloading_host late_user)

set(compile ${CMAKE_CXX_COMPILER} -fsyntax-only -Wall -Wextra -Wpedantic -Werror -I${PROJECT_SOURCE_DIR}/include)

add_test(NAME headers/c COMMAND ${compile} -x c -std=c99 ${PROJECT_SOURCE_DIR}/examples/first_c_program.c)
add_test(NAME headers/c++17 COMMAND ${compile} -std=c++17 -include anydnn/cuda_interop.hpp -include anydnn/ocl_interop.hpp
                                    ${CMAKE_CURRENT_SOURCE_DIR}/hosts/late_user.cpp)
add_test(NAME headers/old_abi COMMAND ${compile} -D_GLIBCXX_USE_CXX11_ABI=0 ${CMAKE_CURRENT_SOURCE_DIR}/hosts/late_user.cpp)
set_tests_properties(headers/old_abi PROPERTIES PASS_REGULAR_EXPRESSION "another value of _GLIBCXX_USE_CXX11_ABI")

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 AND NOT ANYDNN_SANITIZE)
  add_library(amx_emulator MODULE tools/amx_emulator.cpp)
  target_link_libraries(amx_emulator PRIVATE ${CMAKE_DL_LIBS})
endif()

add_library(sabotage MODULE tools/sabotage.cpp)
target_link_libraries(sabotage PRIVATE anydnn ${CMAKE_DL_LIBS})

if(ANYDNN_WITH_CUDA IN_LIST definitions)
  add_executable(benchdnn_described tools/described_engine.cpp)
  target_include_directories(benchdnn_described PRIVATE .)
  target_link_libraries(benchdnn_described PRIVATE benchdnn_objects anydnn_objects GTest::gmock)
  add_library(nvtx_recorder MODULE cuda/nvtx_recorder.cpp)
  target_include_directories(nvtx_recorder SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  if(CUDA_nvrtc_LIBRARY)
    add_subdirectory(emulator)
  endif()
endif()

foreach(route installed tarball deb fetched manual)
  add_test(NAME package/${route} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/tools/package ${route} ${PROJECT_BINARY_DIR})
  set_tests_properties(package/${route} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT "${test_environment}")
endforeach()
# cmake --install and cpack write their lists into the build folder.
set_tests_properties(package/installed package/tarball package/deb PROPERTIES RESOURCE_LOCK manifest)

find_program(ANYDNN_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/build/venv/bin NO_CACHE)
if(ANYDNN_PYTHON)
  add_test(NAME benchmark_script COMMAND ${ANYDNN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/tools/benchmark_test.py $<TARGET_FILE:benchdnn>)
  set_tests_properties(benchmark_script PROPERTIES SKIP_RETURN_CODE 77)
  if(TARGET benchdnn_described)
    add_test(NAME fit_script COMMAND ${ANYDNN_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/tools/fit_test.py $<TARGET_FILE:benchdnn_described>)
    set_tests_properties(fit_script PROPERTIES SKIP_RETURN_CODE 77)
  endif()
endif()

add_subdirectory(fuzz)

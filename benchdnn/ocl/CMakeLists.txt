target_sources(benchdnn_objects PRIVATE cudnn_beside_ocl.cpp)

# The header only: CLBlast is opened at run time.
find_path(CLBLAST_INCLUDE_DIR clblast_c.h)
if(CLBLAST_INCLUDE_DIR AND TARGET OpenCL::OpenCL)
  target_sources(benchdnn_objects PRIVATE clblast.cpp)
  target_include_directories(benchdnn_objects SYSTEM PRIVATE ${CLBLAST_INCLUDE_DIR} ${OpenCL_INCLUDE_DIR})
  target_compile_definitions(benchdnn_objects PRIVATE BENCHDNN_WITH_CLBLAST CL_TARGET_OPENCL_VERSION=120)
endif()

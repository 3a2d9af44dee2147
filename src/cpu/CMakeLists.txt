file(GLOB sources CONFIGURE_DEPENDS *.cpp)
target_sources(anydnn_objects PRIVATE ${sources})

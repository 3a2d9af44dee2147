find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NB_SUPPRESS_WARNINGS binding/arrays.cpp binding/describe.cpp binding/module.cpp binding/operation.cpp)
target_link_libraries(_core PRIVATE anydnn::anydnn fmt::fmt)
# With an RPATH in the place of a RUNPATH, the interpreter's own path is searched too. Under conda the module then loads
# the environment's libstdc++, and not an older one of the system that would break a later import of PyTorch.
target_link_options(_core PRIVATE LINKER:--exclude-libs,ALL LINKER:--disable-new-dtags)
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/libs")

# The wheel brings oneTBB and fmt along, and leaves only the C and C++ runtimes to the system. A wheel has no symbolic
# links, so each library is stored under the name by which the module asks for it.
install(TARGETS _core LIBRARY DESTINATION anydnn COMPONENT python)
foreach(library TBB::tbb fmt::fmt)
  get_target_property(kind ${library} TYPE)
  if(kind STREQUAL SHARED_LIBRARY)
    install(FILES $<TARGET_FILE:${library}> DESTINATION anydnn/libs RENAME $<TARGET_SONAME_FILE_NAME:${library}>
            COMPONENT python)
  endif()
endforeach()

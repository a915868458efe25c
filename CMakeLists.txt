# Builds the Python module baton._native, the plugin that loads it into mlir-opt, and the runtime's C.
cmake_minimum_required(VERSION 3.26)

if(SKBUILD)
  include(cmake/Pip.cmake)
endif()
include(cmake/Toolchain.cmake)

project(baton LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
  OUTPUT_VARIABLE PYBIND11_HINT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG REQUIRED HINTS "${PYBIND11_HINT}")

# find_package(MLIR) is unusable here, because the bindings' package overwrites its files.
set(RELAY "${PROJECT_SOURCE_DIR}/dialects/relay")
set(TABLEGEN_INCLUDES -I "${RELAY}" -I "${BATON_TOOLCHAIN}/include")
set(GENERATED "")
function(tablegen source output backend)
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${BATON_TOOLCHAIN}/bin/mlir-tblgen" ${backend} ${TABLEGEN_INCLUDES}
            "${RELAY}/${source}" -o "${output}" --write-if-changed
    DEPENDS "${RELAY}/${source}" "${RELAY}/Base.td"
    VERBATIM)
  set(GENERATED ${GENERATED} "${PROJECT_BINARY_DIR}/${output}" PARENT_SCOPE)
endfunction()

tablegen(Base.td Dialect.h.inc -gen-dialect-decls)
tablegen(Base.td Dialect.cpp.inc -gen-dialect-defs)
tablegen(Types.td TypesDialect.h.inc -gen-dialect-decls)
tablegen(Types.td TypesDialect.cpp.inc -gen-dialect-defs)
tablegen(Types.td Types.h.inc -gen-typedef-decls)
tablegen(Types.td Types.cpp.inc -gen-typedef-defs)
tablegen(../baton/Baton.td BatonDialect.h.inc -gen-dialect-decls)
tablegen(../baton/Baton.td BatonDialect.cpp.inc -gen-dialect-defs)
tablegen(../baton/Baton.td Baton.h.inc -gen-op-decls)
tablegen(../baton/Baton.td Baton.cpp.inc -gen-op-defs)

# An op family is a pair of files, FooOps.td and FooOps.cpp. The second includes FooOps.h first and
# FooOps.def last, which are made here.
file(GLOB FAMILY_FILES CONFIGURE_DEPENDS "${RELAY}/*Ops.td")
set(FAMILY_LIST "")
foreach(file IN LISTS FAMILY_FILES)
  cmake_path(GET file STEM family)
  tablegen(${family}.td ${family}.h.inc -gen-op-decls)
  tablegen(${family}.td ${family}.cpp.inc -gen-op-defs)
  configure_file("${RELAY}/Family.h.in" ${family}.h @ONLY)
  configure_file("${RELAY}/Family.def.in" ${family}.def @ONLY)
  string(APPEND FAMILY_LIST "RELAY_FAMILY(${family})\n")
endforeach()
file(CONFIGURE OUTPUT Families.inc CONTENT "${FAMILY_LIST}#undef RELAY_FAMILY\n")

add_custom_command(
  OUTPUT ops.json
  COMMAND "${Python_EXECUTABLE}" "${RELAY}/export_schema.py" "${BATON_TOOLCHAIN}" ops.json
          ${FAMILY_FILES}
  DEPENDS "${RELAY}/export_schema.py" "${RELAY}/Base.td" ${FAMILY_FILES}
  VERBATIM)
add_custom_target(schema ALL DEPENDS ops.json)

# MLIR's symbols stay undefined, and bind to whichever host loads the library. Linking MLIR
# here would give the process a second pass registry.
file(GLOB SOURCES CONFIGURE_DEPENDS dialects/*/*.cpp passes/host/*.cpp)
list(FILTER SOURCES EXCLUDE REGEX "/Plugin.cpp$")
# Only these files are optimised. They go first, so that the linker keeps their copies of templates.
set(HOT_SOURCES passes/host/Reading.cpp passes/host/Resources.cpp)
# When g++ optimises, it warns wrongly of pybind11's casters.
set_source_files_properties(${HOT_SOURCES} PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-O2;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
add_library(_native MODULE ${HOT_SOURCES} ${SOURCES} ${GENERATED})
set_target_properties(_native PROPERTIES PREFIX "")
target_include_directories(_native PRIVATE "${RELAY}" "${PROJECT_BINARY_DIR}")
target_include_directories(_native SYSTEM PRIVATE "${BATON_TOOLCHAIN}/include")
target_link_libraries(_native PRIVATE Python::Module pybind11::headers)
# Little time is spent in the other files, so they are built for a short build.
set(CMAKE_CXX_FLAGS_RELEASE "-O0")
# MLIR was built without assertions, and some of its classes change their layout with them.
target_compile_definitions(_native PRIVATE NDEBUG)
target_compile_options(_native PRIVATE -Wall -Wno-attributes)
# Otherwise loading the library would look up each of its own functions in all of MLIR first.
target_link_options(_native PRIVATE LINKER:-Bsymbolic-functions)
target_precompile_headers(_native PRIVATE "${RELAY}/MLIRHeaders.h")

add_library(plugin MODULE passes/host/Plugin.cpp)
set_target_properties(plugin PROPERTIES PREFIX "" OUTPUT_NAME mlir-opt-plugin)
target_include_directories(plugin SYSTEM PRIVATE "${BATON_TOOLCHAIN}/include")
target_compile_definitions(plugin PRIVATE
  NDEBUG BATON_PYTHON="python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
target_compile_options(plugin PRIVATE -Wall)
target_link_libraries(plugin PRIVATE ${CMAKE_DL_LIBS})

# The runtime's C is built for every target, so that compiling a model takes only a linker.
set(RUNTIME "${PROJECT_SOURCE_DIR}/python/baton/runtime/c")
file(GLOB RUNTIME_FILES CONFIGURE_DEPENDS "${RUNTIME}/*")
# Outline atomics would need libgcc.
set(FLAGS_aarch64 -mno-outline-atomics)
function(runtime_object name)
  foreach(architecture x86_64 aarch64)
    set(object "${PROJECT_BINARY_DIR}/${name}-${architecture}.o")
    add_custom_command(
      OUTPUT "${object}"
      COMMAND "${BATON_TOOLCHAIN}/bin/clang-19" --no-default-config --target=${architecture}-linux-gnu
              -std=gnu23 -O2 -Wall -Wextra -fPIC -ffreestanding -nostdlibinc ${FLAGS_${architecture}}
              -nostdlib -r "--ld-path=${BATON_TOOLCHAIN}/bin/ld.lld" ${ARGN} -o "${object}"
      WORKING_DIRECTORY "${RUNTIME}"
      DEPENDS ${RUNTIME_FILES}
      VERBATIM)
    add_custom_target(${name}-${architecture} ALL DEPENDS "${object}")
    list(APPEND RUNTIME_TARGETS ${name}-${architecture})
    list(APPEND RUNTIME_OBJECTS "${object}")
  endforeach()
  return(PROPAGATE RUNTIME_TARGETS RUNTIME_OBJECTS)
endfunction()
runtime_object(runtime pool.c services.c direct.c)
runtime_object(library library.c machine.c state.c tensors.c)

# The GPU's emulator runs only on this machine, and its fibers rely on GCC's `noipa`.
find_program(BATON_GCC gcc HINTS "${BATON_TOOLCHAIN}/bin" REQUIRED)
set(EMULATOR_SOURCE "${PROJECT_SOURCE_DIR}/passes/codegen/gpu/emulator.c")
add_custom_command(
  OUTPUT emulator.o
  COMMAND "${BATON_GCC}" -O2 -fPIC -c "${EMULATOR_SOURCE}" -o emulator.o
  DEPENDS "${EMULATOR_SOURCE}"
  VERBATIM)
add_custom_target(emulator ALL DEPENDS emulator.o)

install(TARGETS _native plugin DESTINATION baton)
set(DATA_FILES "${PROJECT_BINARY_DIR}/ops.json" "${PROJECT_BINARY_DIR}/emulator.o" ${RUNTIME_OBJECTS})
install(FILES ${DATA_FILES} DESTINATION baton)
# This g++ bakes its own lib folder into RPATH, which would tie a wheel to the machine that built it.
install(CODE [[
  file(RPATH_REMOVE FILE "${CMAKE_INSTALL_PREFIX}/baton/$<TARGET_FILE_NAME:_native>")
  file(RPATH_REMOVE FILE "${CMAKE_INSTALL_PREFIX}/baton/$<TARGET_FILE_NAME:plugin>")
]])

# Under pip, the package is put together and tested elsewhere.
if(SKBUILD)
  install(CODE "
    execute_process(
      COMMAND [[${Python_EXECUTABLE}]] -B -m build_support.bundle [[${BATON_TOOLCHAIN}]]
              \"\${CMAKE_INSTALL_PREFIX}\"
      WORKING_DIRECTORY [[${PROJECT_SOURCE_DIR}]] COMMAND_ERROR_IS_FATAL ANY)")
else()
  include(cmake/Check.cmake)
endif()

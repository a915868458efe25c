# Chooses the toolchain, the Python and the C++ compiler. It runs before project().
#
# BATON_TOOLCHAIN is the prefix that holds MLIR, LLVM and clang. Unless it is given, it is the one
# above MLIR_DIR, or else the environment under the Python that runs the build.

if(MLIR_DIR)
  get_filename_component(above_mlir "${MLIR_DIR}/../../.." ABSOLUTE)
  if(NOT BATON_TOOLCHAIN)
    set(BATON_TOOLCHAIN "${above_mlir}")
  endif()
  get_filename_component(wanted "${above_mlir}" REALPATH)
  get_filename_component(cached "${BATON_TOOLCHAIN}" REALPATH)
  if(NOT wanted STREQUAL cached)
    message(FATAL_ERROR
      "MLIR_DIR is not in the toolchain ${BATON_TOOLCHAIN}. To change that, configure with --fresh.")
  endif()
endif()

# MLIR's bindings belong to the toolchain's own Python.
if(BATON_TOOLCHAIN)
  find_program(Python_EXECUTABLE python3 PATHS "${BATON_TOOLCHAIN}/bin" NO_DEFAULT_PATH)
endif()
find_program(Python_EXECUTABLE python3 REQUIRED)

if(NOT BATON_TOOLCHAIN)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import sys; print(sys.base_prefix, end='')"
    OUTPUT_VARIABLE BATON_TOOLCHAIN COMMAND_ERROR_IS_FATAL ANY)
endif()
set(BATON_TOOLCHAIN "${BATON_TOOLCHAIN}" CACHE PATH "The prefix that holds MLIR, LLVM and clang")

foreach(file bin/mlir-tblgen bin/llvm-tblgen bin/clang-19 bin/ld.lld include/mlir/IR/OpBase.td)
  if(NOT EXISTS "${BATON_TOOLCHAIN}/${file}")
    set(prefix "${BATON_TOOLCHAIN}")
    # Otherwise the next attempt would find the same ones in the cache.
    unset(BATON_TOOLCHAIN CACHE)
    unset(Python_EXECUTABLE CACHE)
    message(FATAL_ERROR
      "${prefix} has no ${file}. Run CMake in `./dev run bash`, or give it "
      "-DBATON_TOOLCHAIN=PREFIX for an environment with the packages of environment.yml.")
  endif()
endforeach()

if(NOT CMAKE_CXX_COMPILER AND "$ENV{CXX}" STREQUAL "" AND EXISTS "${BATON_TOOLCHAIN}/bin/g++")
  set(CMAKE_CXX_COMPILER "${BATON_TOOLCHAIN}/bin/g++" CACHE FILEPATH "The C++ compiler")
endif()

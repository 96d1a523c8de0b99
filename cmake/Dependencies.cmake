string(TOUPPER ${KNODE_BACKEND} KNODE_DEVICE)
string(TOLOWER ${KNODE_BACKEND} preset)

# What scripts/debian-packages unpacked comes after the user's own prefixes.
set(data_home "$ENV{XDG_DATA_HOME}")
if(NOT data_home)
  set(data_home "$ENV{HOME}/.local/share")
endif()
foreach(package kokkos-${preset} kokkos-kernels catch2)
  list(APPEND CMAKE_SYSTEM_PREFIX_PATH "${data_home}/knode/packages/${package}")
endforeach()

set(advice "Run 'scripts/setup ${preset}', or add its prefix to CMAKE_PREFIX_PATH.")
find_package(Kokkos 4.6 QUIET)
if(NOT Kokkos_FOUND)
  message(FATAL_ERROR "knode needs Kokkos 4.6 or later. ${advice}")
endif()
if(NOT KNODE_DEVICE IN_LIST Kokkos_DEVICES)
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} has no ${KNODE_BACKEND} back end. ${advice}")
endif()
if("CUDA" IN_LIST Kokkos_DEVICES AND NOT KNODE_DEVICE STREQUAL "CUDA")
  message(FATAL_ERROR "The Kokkos in ${Kokkos_DIR} is built for CUDA: use the preset 'cuda', "
                      "or set Kokkos_ROOT to a Kokkos for the CPU.")
endif()
message(STATUS "Kokkos ${Kokkos_VERSION} (${KNODE_BACKEND}): ${Kokkos_DIR}")

find_package(KokkosKernels QUIET)
if(NOT KokkosKernels_FOUND)
  message(FATAL_ERROR "knode needs Kokkos Kernels. ${advice}")
endif()

# The shared libraries that an installed knode carries along. The build links copies of them in this
# folder, so that the places where they were found do not enter the programs' run path.
set(knode_carried_folder ${PROJECT_BINARY_DIR}/lib)
function(knode_carry target)
  get_target_property(original ${target} LOCATION)
  file(COPY ${original} DESTINATION ${knode_carried_folder} FOLLOW_SYMLINK_CHAIN)
  cmake_path(GET original FILENAME name)
  set_property(TARGET ${target} PROPERTY IMPORTED_LOCATION ${knode_carried_folder}/${name})
  get_property(configurations TARGET ${target} PROPERTY IMPORTED_CONFIGURATIONS)
  foreach(configuration IN LISTS configurations)
    set_property(TARGET ${target} PROPERTY IMPORTED_LOCATION_${configuration} ${knode_carried_folder}/${name})
  endforeach()
endfunction()

foreach(library core containers algorithms simd kernels)
  if(TARGET Kokkos::kokkos${library})
    get_target_property(type Kokkos::kokkos${library} TYPE)
    get_target_property(imported Kokkos::kokkos${library} IMPORTED)
    if(imported AND type STREQUAL "SHARED_LIBRARY")
      knode_carry(Kokkos::kokkos${library})
    endif()
  endif()
endforeach()
if(Kokkos_UNPACKED AND EXISTS ${Kokkos_UNPACKED}/libknode_older_runtime.so)
  file(COPY ${Kokkos_UNPACKED}/libknode_older_runtime.so DESTINATION ${knode_carried_folder})
endif()

if(KNODE_DEVICE STREQUAL "CUDA")
  find_package(CUDAToolkit REQUIRED)
  # Behind another launcher, such as ccache, Kokkos's own would not pass the kernels on to nvcc.
  if(Kokkos_COMPILE_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
else()
  find_package(LAPACK REQUIRED)
endif()
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(yaml-cpp REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
set(yaml_library yaml-cpp::yaml-cpp)
if(NOT TARGET ${yaml_library}) # before 0.8
  set(yaml_library yaml-cpp)
endif()
find_path(Random123_INCLUDE_DIR Random123/philox.h REQUIRED)
find_path(utf8proc_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(utf8proc_LIBRARY utf8proc REQUIRED)

if(KNODE_ENABLE_MPI)
  find_package(MPI QUIET COMPONENTS C)
  if(NOT MPI_FOUND)
    message(FATAL_ERROR "MPI was not found. ${advice} Or set KNODE_ENABLE_MPI=OFF.")
  endif()
endif()

if(KNODE_ENABLE_MINUIT2)
  find_package(Minuit2 REQUIRED)
  # The folder of a conda package would bring its own C++ and OpenMP runtimes into the run path.
  foreach(library Minuit2 Minuit2Math)
    knode_carry(Minuit2::${library})
    get_target_property(copy Minuit2::${library} LOCATION)
    cmake_path(GET copy FILENAME name)
    list(APPEND Minuit2_COPIES $<BUILD_INTERFACE:${copy}>
      $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/knode/${name}>)
  endforeach()
endif()

# Loops call the vector forms of exp, log and their kin only if the C library has them. glibc added
# them to its libmvec in two steps, and can be built without any.
include(CheckCXXSourceCompiles)
function(knode_check_vector_form variable function)
  check_cxx_source_compiles("
    extern \"C\" void _ZGVbN2v_${function}();
    int main() { _ZGVbN2v_${function}(); }" ${variable})
endfunction()
knode_check_vector_form(KNODE_HAS_VECTOR_EXP exp)
knode_check_vector_form(KNODE_HAS_VECTOR_ERFC erfc)

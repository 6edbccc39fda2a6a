# Puts cudald in front of every compile and link of a project:
#   cmake -B build -C "$(cudald cmake-file)"
# This form works too, but comes too late to help with an old cmake_minimum_required:
#   cmake -B build -DCMAKE_PROJECT_INCLUDE_BEFORE="$(cudald cmake-file)"

if(NOT CMAKE_VERSION VERSION_LESS 4 AND NOT DEFINED CMAKE_POLICY_VERSION_MINIMUM)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5 CACHE STRING "The oldest policies that CMake 4 has")
endif()

# With -C there is no project yet.
if(NOT CMAKE_PARENT_LIST_FILE)
  set(CMAKE_PROJECT_INCLUDE_BEFORE "${CMAKE_CURRENT_LIST_FILE}" CACHE FILEPATH "cudald")
  return()
endif()

include_guard(GLOBAL)

# Unlike CMAKE_<LANG>_LINKER_LAUNCHER, these properties also cover the device link and CUDA-language links.
function(cudald_add_launchers)
  foreach(step COMPILE LINK)
    # CMake pastes a launcher as it is into a Makefile or a Ninja file. But a Makefile's links are in scripts of their own.
    set(launcher "${cudald_launcher}")
    if(step STREQUAL "COMPILE" OR NOT CMAKE_GENERATOR MATCHES "Makefiles")
      string(REPLACE "$" "$$" launcher "${launcher}")
    endif()
    get_property(projects_own GLOBAL PROPERTY RULE_LAUNCH_${step})
    set_property(GLOBAL PROPERTY RULE_LAUNCH_${step} "${launcher} ${projects_own}")
  endforeach()
endfunction()

# The launchers are added last of all, because many projects set the same properties to ccache.
if(CMAKE_VERSION VERSION_LESS 3.19)
  cudald_add_launchers()
else()
  cmake_language(DEFER CALL cudald_add_launchers)
endif()

if(cudald_toolkit AND NOT CMAKE_CUDA_COMPILER AND "$ENV{CUDACXX}" STREQUAL "")
  set(CMAKE_CUDA_COMPILER "${cudald_toolkit}/bin/nvcc" CACHE FILEPATH "CUDA compiler")
  set(CUDAToolkit_ROOT "${cudald_toolkit}" CACHE PATH "CUDA toolkit")
  set(CUDA_TOOLKIT_ROOT_DIR "${cudald_toolkit}" CACHE PATH "CUDA toolkit, for FindCUDA")
endif()

# Installed programs find the project's installed libraries, unless the project arranges that itself.
if(NOT DEFINED CMAKE_INSTALL_RPATH)
  set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/../lib64;$ORIGIN")
endif()

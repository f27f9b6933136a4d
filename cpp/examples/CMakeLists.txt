# A project of its own that uses covey: the installed library, or the sources if COVEY_SOURCE names them.
cmake_minimum_required(VERSION 3.24...4.0)
project(covey_examples LANGUAGES CXX)

set(COVEY_SOURCE "" CACHE PATH "A checkout of covey to build along with the examples")
if(COVEY_SOURCE)
  add_subdirectory(${COVEY_SOURCE} covey)
else()
  find_package(covey 0.1 CONFIG REQUIRED)
endif()

enable_testing()
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS examples)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE covey::covey)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

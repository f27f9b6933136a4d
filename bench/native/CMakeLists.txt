# Lets the benchmark time the installed C++ library: see docs/performance.md.
cmake_minimum_required(VERSION 3.24...4.0)
project(covey_bench LANGUAGES CXX)

find_package(covey CONFIG REQUIRED)
add_library(covey_bench MODULE calls.cpp)
target_link_libraries(covey_bench PRIVATE covey::covey)
set_target_properties(covey_bench PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)

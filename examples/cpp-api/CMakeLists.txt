# Build against an installed fabricast:
#   cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && build/custom_congestion_control
cmake_minimum_required(VERSION 4.4)
project(custom_congestion_control LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(fabricast REQUIRED)
add_executable(custom_congestion_control main.cpp)
target_link_libraries(custom_congestion_control PRIVATE fabricast::fabricast)

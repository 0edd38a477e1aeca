# If CMake does not find rankbench, pass -DCMAKE_PREFIX_PATH=PREFIX.
cmake_minimum_required(VERSION 3.13)
project(poisson C)

find_package(MPI REQUIRED)
find_package(rankbench 1.0 REQUIRED)
add_executable(poisson poisson.c)
target_link_libraries(poisson PRIVATE rankbench::mpi MPI::MPI_C m)

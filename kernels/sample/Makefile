# kerneldelta sets KERNELDELTA_INCLUDE to the folder that holds probe.hpp.
KERNELDELTA_INCLUDE ?= ..
BACKEND ?= cpu
GPU_ARCH ?= native

# Aligned, since a function that has only moved can run slower.
compile.cpu = $(CXX) -O3 -falign-functions=64 -Wno-unknown-pragmas
compile.hip = HIP_PLATFORM=amd hipcc -O3 --offload-arch=$(GPU_ARCH) -x hip
compile.cuda = nvcc -O3 -arch=$(GPU_ARCH) -x cu

build/probe: probe.cpp $(wildcard *.hpp)
	mkdir -p build
	$(compile.$(BACKEND)) -std=c++17 -I"$(KERNELDELTA_INCLUDE)" probe.cpp -o $@

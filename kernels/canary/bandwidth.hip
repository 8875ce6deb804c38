// Copies `count` values of 16 bytes. Every canary takes the same arguments.
extern "C" __global__ void copy_memory(const uint4 * in, uint4 * out, unsigned count, unsigned rounds) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count) out[index] = in[index];
}
